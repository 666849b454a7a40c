"""Times with and without a zone are compared only where the user says which zone is meant."""

import numpy as np
import pandas as pd
import pytest

import roughclust as rc

ZONE = "America/Los_Angeles"
# Across the night on which the clocks go forward.
INSTANTS = pd.DataFrame({"t": pd.date_range("2024-03-09 12:00", periods=240, freq="6min", tz=ZONE)})
NAIVE = INSTANTS.assign(t=INSTANTS["t"].dt.tz_localize(None))


@pytest.mark.parametrize("model", [rc.KPrototypes(3), rc.KModes(3), rc.KModes(3, categorical="t")])
@pytest.mark.parametrize(("old", "new"), [(NAIVE, INSTANTS), (INSTANTS, NAIVE)])
def test_naive_times_meet_instants_only_in_a_stated_zone(model, old, new):
    model.fit(old)
    for table in [new, new.astype(object), *[new.astype(str)] * (model.categorical is None)]:
        with pytest.raises(ValueError, match=r"'t' had (a|no) time zone at fit.*zone="):
            model.predict(table)
        assert np.array_equal(model.transform(rc.read(table, zone=ZONE)), model.transform(old))
    assert model.check(new).problems[0].kind == "type"
    assert (model.predict(new[:3].mask(np.ones((3, 1), bool))) == -1).all()


def test_instants_match_in_any_zone():
    model = rc.KPrototypes(3).fit(INSTANTS)
    assert np.array_equal(
        model.predict(INSTANTS.assign(t=INSTANTS["t"].dt.tz_convert("UTC"))), model.labels_
    )


@pytest.mark.parametrize("zone", ["+05:30", "GMT+5:30", "UTC+0530"])
def test_a_zone_may_be_an_offset(zone):
    model = rc.KPrototypes(3).fit(NAIVE)
    instants = NAIVE.assign(t=NAIVE["t"].dt.tz_localize("Asia/Kolkata"))
    assert np.array_equal(model.predict(rc.read(instants, zone=zone)), model.labels_)


def test_a_column_with_both_and_an_unknown_zone_are_refused():
    both = pd.concat([NAIVE.astype(object), INSTANTS.astype(object)])
    for table in both, both.astype(str), lambda: [NAIVE, INSTANTS]:
        with pytest.raises(ValueError, match=r"'t'.*zone"):
            rc.KPrototypes(3).fit(table)
    with pytest.raises(ValueError, match="'Mars/Olympus' is no time zone"):
        rc.read(NAIVE, zone="Mars/Olympus")


def test_a_refit_takes_a_zone_too():
    model = rc.KPrototypes(3).fit(INSTANTS)
    assert (model.refit(rc.read(NAIVE, zone=ZONE)).labels_ == model.labels_).mean() > 0.9
