"""In a survey platform's export, its own columns get no vote, and its wording becomes labels."""

import json
import re

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import roughclust as rc
from roughclust.exceptions import ReadingWarning

pytestmark = pytest.mark.filterwarnings("ignore::roughclust.exceptions.ReadingWarning")

N_ROWS = 60
QUESTIONS = ["Do you cook at home?", "Which shop do you use most?", "Do you own a car?"]
OWN_COLUMNS = {
    "Qualtrics": "StartDate|EndDate|Status|IPAddress|Progress|Duration (in seconds)|Finished|"
    "ResponseId|LocationLatitude|UserLanguage|Q7_First Click|Q7_Click Count|info_Browser|"
    "info_Operating System|info_Version|Q_RecaptchaScore|FL_12_DO",
    "SurveyMonkey": "Respondent ID|Collector ID|Start Date|End Date|IP Address|Custom Data 1",
    "Alchemer": "Response ID|Time Started|Date Submitted|Status|Contact ID|Legacy Comments|"
    "Language|Referer|SessionID|User Agent|IP Address|Longitude|Country|State/Region|Postal",
    "LimeSurvey by code": "id|submitdate|lastpage|startlanguage|seed|startdate|datestamp|ipaddr",
    "LimeSurvey by text": "Response ID|Date submitted|Last page|Start language|Date started",
    "LimeSurvey by both": "id. Response ID|submitdate. Date submitted|lastpage. Last page",
    "Google Forms": "Timestamp|Email Address",
    "Google Forms in German": "Zeitstempel",
    "Microsoft Forms": "ID|Start time|Completion time|Email|Name|Last modified time",
}
SPELLINGS = {
    "as exported": str,
    "make.names": lambda name: re.sub(r"\W", ".", name),
    "janitor": lambda name: "_".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)).lower(),
}


def table_of(names):
    """Return a table of these names in which every column would be used."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.choice(["red", "blue", "green"], N_ROWS) for name in names})


def used(X, **parameters):
    return [c.column for c in rc.audit(X, rc.LatentClass(2, **parameters)).columns if c.is_used]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("platform", OWN_COLUMNS)
def test_own_columns_get_no_vote(platform, spelling):
    names = list(map(SPELLINGS[spelling], [*OWN_COLUMNS[platform].split("|"), *QUESTIONS]))
    assert used(table_of(names)) == names[-3:]


def test_every_carrier_is_recognised(tmp_path):
    table = table_of([*OWN_COLUMNS["SurveyMonkey"].split("|"), *QUESTIONS])
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_excel(tmp_path / "t.xlsx", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    frames = [pl.from_pandas(table), duckdb.from_df(table), pa.table(table)]
    for X in [*frames, table.to_dict("list"), lambda: [table[:9], table[9:]], *tmp_path.iterdir()]:
        assert used(X) == QUESTIONS


@pytest.mark.parametrize(
    "names",
    [
        "Status|StartDate|EndDate|Progress|Owner",
        "start_date|end_date|duration_in_seconds|location_latitude|location_longitude",
        "Timestamp|Open|High|Trade Count",
        "timestamp|avg_cpu_load_pct|host",
        "id|start_time|completion_time|machine",
        "id|seed|token|name",
    ],
)
def test_an_ordinary_table_is_no_export(names):
    assert used(table_of(names.split("|"))) == names.split("|")


def test_timers_of_limesurvey_follow_its_total_time():
    names = ["submitdate", "lastpage", "Bedtime", "q2", "interviewtime", "groupTime7", "q2Time"]
    assert used(table_of(names)) == ["Bedtime", "q2"]


def test_a_stated_role_wins_and_the_rest_is_profiled():
    table = table_of(["Progress", "Finished", "UserLanguage", *QUESTIONS])
    assert used(table, categorical=["UserLanguage"]) == ["UserLanguage", *QUESTIONS]
    profile = rc.LatentClass(2).fit(table).profile(table)
    assert {c.column for c in profile.columns if not c.is_used} == set(table) - set(QUESTIONS)


def answers():
    table = table_of(["Q1", "Q2"]).assign(Q3=np.arange(N_ROWS) % 5 + 1)
    days = [f"2024-03-{13 + i % 9} 10:00:00" for i in range(N_ROWS)]
    own = {"StartDate": days, "Progress": 100, "Finished": "True", "RecordedDate": days}
    return pd.DataFrame(own).join(table)


def qualtrics(has_import_ids=True):
    table = answers()
    rows = [["Anfangsdatum", "Stand", "Beendet", "Erfasst", *QUESTIONS]]
    rows += [[json.dumps({"ImportId": name}) for name in table]] * has_import_ids
    return pd.concat([pd.DataFrame(rows, columns=table.columns), table])


def labels_of(model):
    return [column.declared.label for column in model.schema_.in_use]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("has_import_ids", [False, True])
def test_the_wording_of_qualtrics_becomes_labels(tmp_path, suffix, has_import_ids):
    export, path = qualtrics(has_import_ids), tmp_path / f"t.{suffix}"
    (export.to_csv if suffix == "csv" else export.to_excel)(path, index=False)
    model = rc.LatentClass(2).fit(path)
    assert labels_of(model) == QUESTIONS
    assert_array_equal(model.labels_, rc.LatentClass(2).fit(answers()[["Q1", "Q2", "Q3"]]).labels_)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda p: pd.read_csv(p).iloc[:, 4:]])
def test_wording_in_a_frame_keeps_its_place_and_gets_no_cluster(tmp_path, read):
    qualtrics().to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.warns(ReadingWarning, match="first 2 rows hold the wording of Qualtrics"):
        model = rc.LatentClass(2).fit(read(path))
    assert labels_of(model) == QUESTIONS
    assert model.schema_["Q3"].levels == (1, 2, 3, 4, 5)
    assert model.labels_.tolist() == [-1, -1, *model.predict(path)]


def test_older_exports_of_qualtrics_name_their_columns_below_the_header(tmp_path):
    table = table_of(["V1", "V2", "V3", "V4", "Q1"])
    table.loc[0] = ["ResponseID", "ResponseSet", "Status", "Finished", QUESTIONS[0]]
    table.to_csv(path := tmp_path / "t.csv", index=False)
    assert used(path) == used(table) == ["Q1"]


@pytest.mark.parametrize("second_header", [",,Tea,Milk,Response", ",,Tea,Milk,"])
def test_the_second_header_of_surveymonkey_names_the_items(tmp_path, second_header):
    rows = table_of("abc").assign(id=range(100, 100 + N_ROWS), collector=7)
    text = rows[["id", "collector", *"abc"]].to_csv(index=False, header=False)
    path = tmp_path / "t.csv"
    path.write_text(f"Respondent ID,Collector ID,Which cup?,,Why?\n{second_header}\n{text}")
    for X, n_rows in (path, N_ROWS), (pd.read_csv(path), N_ROWS + 1):
        model = rc.LatentClass(2).fit(X)
        shown = [column.display_name() for column in model.schema_.in_use]
        assert shown == ["Which cup? - Tea", "Which cup? - Milk", "Why?"]
        assert (len(model.labels_), (model.labels_ >= 0).sum()) == (n_rows, N_ROWS)


@pytest.mark.parametrize("make", [answers, lambda: table_of(["a", "b", "Q1", "Q2", "Q3"])])
def test_a_wordy_first_respondent_is_kept(tmp_path, make):
    table = make().astype(str)
    table.loc[0, ["Q1", "Q2", "Q3"]] = "I would rather not say"
    table.to_csv(path := tmp_path / "t.csv", index=False)
    labels = rc.LatentClass(2, categorical=["Q3"]).fit(path).labels_
    assert len(labels) == N_ROWS
    assert labels[0] >= 0
