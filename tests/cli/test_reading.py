"""A file as people save or type it gives the clean result, or a message that names the cause."""

import csv
import gzip
import io
import json
import re
import unicodedata
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

from roughclust import load

HEADER = ["region", "zip", "income", "active", "joined"]


def clean_rows():
    rng = np.random.default_rng(0)
    return [
        [
            ["North", "Süd", "East side"][i % 3],
            ["01234", "20095", "08001"][i % 3],
            f"{900 * (i % 3) + rng.normal(0, 200):.2f}" if i != 7 else "",
            "true" if i % 3 else "false",
            str(date(2020, 1, 13) + timedelta(400 * (i % 3) + i)),
        ]
        for i in range(1, 46)
    ]


def text(separator=",", header=HEADER, quoting=csv.QUOTE_MINIMAL, **respell):
    """Return the clean rows as CSV, with a function applied to the cells of each named column."""
    rows = [
        [
            respell.get(name, str)(cell) if cell else respell.get("gap", "")
            for name, cell in zip(HEADER, row, strict=True)
        ]
        for row in clean_rows()
    ]
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(
        [header, *rows]
    )
    return out.getvalue()


def with_line(position, line):
    lines = text().splitlines()
    lines.insert(position, line)
    return "\n".join(lines)


def spelled(pattern):
    return lambda cell: date.fromisoformat(cell).strftime(pattern)


def european(cell):
    return f"{float(cell):,.2f}".translate(str.maketrans(",.", ".,"))


# Each variant is a file's content, and the options with which it gives the clean model.
SAME = {
    "semicolons": (text(";"), ""),
    "tabs": (text("\t"), ""),
    "quotes": (text(quoting=csv.QUOTE_ALL), ""),
    "byte-order mark": ("\ufeff" + text().replace("\n", "\r\n"), ""),
    "mixed line ends": (text().replace("\n", "\r\n", 5), ""),
    "title": ("Customers,,,,\n,,,,\nExported today\n\n" + text(), ""),
    "export details": ("# Exported: today\n# Source: shop\n" + text(";"), ""),
    "line for Excel": ("sep=,\n" + text(), ""),
    "wide title": ("a,b,c,d,e\n" + text(), "--skip 1"),
    "line of spaces": (with_line(2, "   "), ""),
    "empty lines, and empty rows at the end": (with_line(9, "\n") + "\n\n,,,,\n", ""),
    "space after separator": (text().replace(",", ", "), ""),
    "trailing separator": (text().replace("\n", ",\n"), ""),
    "thousands": (text(income=lambda cell: f"{float(cell):,.2f}".replace("-", "−")), ""),
    "decimal comma": (text(";", income=european), ""),
    "stated decimal comma": (text(";", income=european), "--decimal ,"),
    "brackets": (text(income=lambda c: f"({c[1:]})" if c[0] == "-" else c), ""),
    "quoted semicolons": (text(";", quoting=csv.QUOTE_ALL), ""),
    "quoted tabs": (text("\t", quoting=csv.QUOTE_ALL), ""),
    "quoted bars": (text("|", quoting=csv.QUOTE_ALL), ""),
    "NA": (text(gap="NA"), ""),
    "own gap": (text(gap="-999"), "--gap -999"),
    "capitals": (text(active=str.upper).replace("North", "NORTH", 2), ""),
    "decomposed accents": (unicodedata.normalize("NFD", text()), ""),
    "day first": (text(joined=spelled("%d.%m.%Y")), ""),
    "month first": (text(joined=spelled("%m/%d/%y")), ""),
    "month name": (text(joined=spelled("%B %d, %Y")), ""),
    "year with slashes": (text(joined=spelled("%Y/%m/%d")), ""),
    "cp1252": (text().encode("cp1252"), "--encoding cp1252"),
    "utf-16": (text("\t").encode("utf-16"), "--encoding UTF-16"),
}
# Each variant is a file's content, and a pattern of the error that it gets.
REFUSED = {
    "units": (with_line(1, ",,EUR,,"), "'income' holds 'EUR'.*units"),
    "comma or thousands": (text(income=lambda cell: f"{float(cell):,.0f}"), "'income'.*--decimal"),
    "point or thousands": (text(";", income=lambda c: european(c)[:-3]), "'income'.*--decimal"),
    "bare thousands": (with_line(9, "North,01234,1,200.5,true,2020-01-01"), "more cells"),
    "spreadsheet error": (text(gap="#DIV/0!"), "'income' holds '#DIV/0!'.*--gap"),
    "day or month": (text(joined=spelled("03/%m/%Y")), "'joined'.*--dates"),
    "no such day": (with_line(9, "North,01234,1,true,2020-02-30"), "'joined' holds '2020-02-30'"),
    "totals": (text() + f"Summe,,{sum(float(r[2] or 0) for r in clean_rows()):.2f},,", "totals"),
    "no header": (text().partition("\n")[2], "--no-header"),
    "header twice": (text() + text(), "occurs again"),
    "cut short": (text()[:-20], "fewer cells"),
    "open quote": (with_line(9, '"North,01234,1,true,2020-01-01'), "Line 10.*quote"),
    "open last quote": (with_line(9, 'North,01234,1,true,"2020-01-01'), "quote"),
    "cp1252": (text().encode("cp1252"), "--encoding"),
    "utf-16": (text().encode("utf-16"), "--encoding"),
    "workbook": (b"PK\3\4" + bytes(30), "workbook"),
    "empty": ("", "empty"),
    "no rows": (",".join(HEADER), "no rows"),
}


def save(content, name="in.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def without_notation(saved):
    drop = ("notation", "declared", "sha256")
    return json.loads(saved, object_hook=lambda o: {k: v for k, v in o.items() if k not in drop})


CLEAN = {}


@pytest.fixture
def clean(succeed, read_rows):
    """Return the clean file's labels, and leave its model in clean.json."""
    if not CLEAN:
        save(text())
        succeed("fit in.csv -k 3 --model clean.json --labels out.csv")
        CLEAN.update(model=Path("clean.json").read_text(), rows=read_rows("out.csv"))
    Path("clean.json").write_text(CLEAN["model"])
    return [row[-1] for row in CLEAN["rows"]]


def test_the_clean_file_has_its_types(clean):
    schema = load("clean.json").schema_
    assert schema["zip"].levels == ("01234", "08001", "20095")
    assert schema["active"].levels == (False, True)
    assert (schema["income"].role, schema["joined"].time) == ("numeric", "date")
    assert len(set(clean[1::3])) == 1


@pytest.mark.parametrize("variant", SAME)
def test_the_same_model(variant, clean, succeed, read_rows):
    content, options = SAME[variant]
    save(content)
    succeed(f"fit in.csv -k 3 --model model.json --labels out.csv {options}")
    assert without_notation(Path("model.json").read_text()) == without_notation(CLEAN["model"])
    assert [row[-1] for row in read_rows("out.csv")] == clean


@pytest.mark.parametrize("variant", REFUSED)
def test_a_message_names_the_cause(variant, refuse):
    content, cause = REFUSED[variant]
    save(content)
    error = refuse("fit in.csv -k 3 --model model.json --labels out.csv")
    assert re.search(f"'in.csv'.*{cause}", error), error


def test_scoring_matches_names_and_levels_in_any_case(clean, succeed, read_rows):
    save(text(header=[f"{name.upper()} " for name in HEADER], region=str.lower))
    assert not succeed("predict clean.json in.csv --labels out.csv").err
    assert [row[-1] for row in read_rows("out.csv")] == clean


def test_scoring_takes_its_types_from_the_model(succeed, read_rows):
    save("code,n\n" + "1.10,1\n1.1,2\nx,3\n" * 3)
    succeed("fit in.csv -k 3 --model model.json --labels fit.csv --categorical code,n")
    save("code,n\n1.10,\n1.1,\n,2.0\n,NA\n")
    succeed("predict model.json in.csv --labels out.csv")
    first, second = (row[-1] for row in read_rows("fit.csv")[1:3])
    assert [row[-1] for row in read_rows("out.csv")[1:]] == [first, second, second, "-1"]


def test_an_option_settles_what_is_ambiguous(succeed):
    save("1/2/2024 1:30 PM;1.000\n1/4/2024 1:30 PM;3.000\n")
    options = "--no-header --dates month-first --decimal , --method KPrototypes"
    succeed(f"fit in.csv -k 1 --model model.json {options}")
    centre = load("model.json").cluster_centers_.iloc[0]
    assert (str(centre["column1"]), centre["column2"]) == ("2024-01-03 13:30:00", 2000)


def test_words_among_few_values_and_short_codes_stay_levels(succeed):
    rows = zip([*"01201201", "3+"] * 2, ["AA", "Aa", "aa"] * 6, ["NA", "DE"] * 9, strict=True)
    save("children,genotype,country\n" + "\n".join(map(",".join, rows)))
    succeed("fit in.csv -k 2 --model model.json")
    levels = [column.levels for column in load("model.json").schema_.columns]
    assert levels == [("0", "1", "2", "3+"), ("AA", "Aa", "aa"), ("DE", "NA")]


def test_types_come_from_the_whole_file(succeed, read_rows):
    late = '01234,2.5,"a, ""b"""\n'
    save(
        gzip.compress(("zip,x,note\n" + "11111,1,\n22222,2,\n" * 15_000 + late).encode()),
        "in.csv.gz",
    )
    succeed("fit in.csv.gz -k 2 --model model.json --labels out.csv")
    assert load("model.json").schema_["zip"].levels == ("11111", "22222")  # text, like "01234"
    assert read_rows("out.csv")[-1][:3] == ["01234", "2.5", 'a, "b"']
