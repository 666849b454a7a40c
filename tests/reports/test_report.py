"""The page as headless Chromium builds it."""

import json
import re
import shutil
import subprocess
from html import unescape

import numpy as np
import pytest
import samples

import roughclust as rc
from benchmarks.tables import planted

PROBE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
document.title = JSON.stringify({
  text: document.body.innerText,
  tags: [...new Set(all("body *").map(element => element.localName))],
  loads: all("[src], [href]").length + performance.getEntriesByType("resource").length,
  overflow: Math.max(...all("html, .wide").map(box => box.scrollWidth - box.clientWidth)),
  highlighted: all("td.s2, td.s3").length,
  dots: all(".dots circle").length,
});
</script>"""
TAGS = {"h1", "h2", "p", "span", "div", "small", "details", "summary", "ul", "li", "script"}
TAGS |= {"table", "colgroup", "col", "thead", "tbody", "tr", "th", "td"}
TAGS |= {"svg", "g", "circle", "text", "title"}


@pytest.fixture
def open_report(tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs Chromium")

    def open_report(model, X, width=1100, **options):
        model.report(tmp_path / "report.html", X, **options)
        page = (tmp_path / "report.html").read_text("utf-8")
        assert "<script" not in page
        assert not re.search(r"url\(|@import|https?:", page)
        # The page forbids scripts, so its copy for the probe must not.
        page, n_policies = re.subn("<meta http-equiv[^>]*>", "", page)
        assert n_policies == 1
        (tmp_path / "probed.html").write_text(page + PROBE, "utf-8")
        flags = (
            "--headless",
            "--no-sandbox",
            "--disable-background-networking",
            f"--window-size={width},900",
        )
        command = [
            browser,
            *flags,
            f"--user-data-dir={tmp_path}",
            "--dump-dom",
            (tmp_path / "probed.html").as_uri(),
        ]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        found = json.loads(unescape(re.search("<title>(.*?)</title>", dom, re.S)[1]))
        assert set(found["tags"]) <= TAGS
        assert (found["loads"], found["overflow"]) == (0, 0)
        return found

    return open_report


def test_the_page_has_every_part_and_users_text_stays_text(open_report, customers):
    odd = '<img src=x onerror="alert(1)">'
    X = (
        customers.astype({"plan": object})
        .replace({"Premium": odd})
        .rename(columns={"age": "</td>{{7*7}}"})
    )
    X = X.assign(**{"<b>churn</b>": np.arange(400) % 4 == 0})
    model = rc.LatentClass(3, ignore="<b>churn</b>").fit(X).name_clusters({0: "</svg><i>Savers"})
    page = open_report(model, X, title="</title><u>Q1 & Q2")
    parts = (
        "Sizes",
        "What sets them apart",
        "not clustered on",
        "Rules",
        "Map",
        "How the table was read",
    )
    for text in (
        *parts,
        odd,
        "</td>{{7*7}}",
        "<b>churn</b>",
        "</svg><i>Savers",
        "</title><u>Q1 & Q2",
    ):
        assert text in page["text"]
    assert page["highlighted"] > 10
    assert page["dots"] == 400


def test_twelve_clusters_and_a_hundred_columns_fit_a_screen(open_report):
    X = planted(1500, 12, 90, 10).mixed().add_prefix("a_rather_long_question_")
    page = open_report(rc.LatentClass(12, n_init=1).fit(X), X, width=1440)
    assert "85 more columns" in page["text"]


def test_every_model_has_a_report_without_identifiers(name, fitted, tmp_path):
    X = samples.customers(name)
    fitted(name).report(tmp_path / "report.html", X)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("<h2>Rules" in page) == (name != "MatrixKModes")
    assert not [cell for cell in (*X["email"], *X["customer_id"]) if str(cell) in page]


@pytest.mark.parametrize("k", [1, 2])
def test_the_fewest_clusters_and_a_failure_that_keeps_the_old_file(k, customers, tmp_path):
    model, path = rc.LatentClass(k).fit(customers), tmp_path / "report.html"
    model.report(path, customers)
    page = path.read_text("utf-8")
    assert "nan" not in re.findall(r"\w+", page)
    with pytest.raises(ValueError, match="absent: 'age'"):
        model.report(path, customers.drop(columns="age"))
    assert path.read_text("utf-8") == page
