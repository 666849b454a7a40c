"""The report. `figures` gathers one set of figures, of which `page` and `workbook` are views."""

from collections.abc import Callable
from pathlib import Path

from roughclust._checks import check_extra
from roughclust._files import FilePath
from roughclust._reports.report.records import Figures


def writer_for(path: FilePath) -> Callable[[Figures], bytes]:
    """Return the function that writes the kind of file that the path's suffix asks for.

    It raises an error if that kind is not supported, or if its library is not installed.
    """
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".xlsm", ".ods", ".csv", ".pdf", ".docx", ".pptx"):
        raise ValueError(f"A report cannot be a {suffix} file. Name it .html or .xlsx.")
    if suffix == ".xlsx":
        check_extra("xlsxwriter", "report", "A workbook")
        from roughclust._reports.report.workbook import write_workbook

        return write_workbook
    check_extra("jinja2", "report", "A report")
    from roughclust._reports.report.page import write_page

    return write_page
