"""Reading a sampling design from its columns."""

import numpy as np
import pandas as pd
import pytest

from mgraph import MGraphError
from mgraph.table.design import Design
from mgraph.table.design_columns import DesignColumns

ALL = DesignColumns("w", "s", "c")


@pytest.fixture
def frame():
    rng, rows = np.random.default_rng(0), np.arange(120)
    columns = {"x": rng.normal(size=120), "y": rng.normal(size=120), "w": rng.uniform(1, 5, 120)}
    return pd.DataFrame({**columns, "s": rows // 30, "c": rows // 5 % 6})


def codes(frame):
    return [note["code"] for note in frame.attrs["mgraph"]["notes"]]


def test_clusters_are_read_within_strata_and_the_columns_are_dropped(frame):
    before = frame.copy()
    kept, design = ALL.split(frame)
    assert list(kept) == ["x", "y"]
    assert (len(design.strata), design.degrees) == (24, 20)
    np.testing.assert_allclose(design.weights, frame["w"] / frame["w"].mean())
    pd.testing.assert_frame_equal(frame, before)
    assert not frame.attrs


@pytest.mark.parametrize(
    ("column", "value", "fault"),
    [
        ("w", -1, "negative"),
        ("w", np.nan, "missing"),
        ("w", np.inf, "not a finite number"),
        ("w", "heavy", "not a finite number"),
        ("s", np.nan, "missing"),
        ("c", np.nan, "missing"),
    ],
)
def test_an_error_names_the_column_and_the_rows(frame, column, value, fault):
    frame[column] = frame[column].astype(object).mask(frame.index.isin([3, 17]), value)
    with pytest.raises(MGraphError, match=f"'{column}'.* is {fault} in the rows with index 3, 17"):
        ALL.split(frame)


def test_a_design_that_cannot_work_is_refused(frame):
    with pytest.raises(MGraphError, match="Unknown column for `weights`"):
        DesignColumns("weight").split(frame)
    with pytest.raises(MGraphError, match="must be the name of a column"):
        DesignColumns(frame["w"]).split(frame)
    with pytest.raises(MGraphError, match="not a variable"):
        ALL.split(frame, ["c"])
    with pytest.raises(MGraphError, match="all 0"):
        ALL.split(frame.assign(w=0))
    with pytest.raises(MGraphError, match="too few to estimate a variance"):
        ALL.split(frame.assign(c=1))


def test_a_cluster_outside_the_domain_keeps_its_place_in_its_stratum(frame):
    frame.loc[:4, "w"] = 0
    kept, design = ALL.split(frame)
    assert (len(kept), len(design.strata), design.degrees) == (115, 24, 19)
    assert "outside-domain" in codes(kept)


def test_a_lone_cluster_is_said(frame):
    frame.loc[frame["s"] == 0, "c"] = 0
    assert "lone-cluster" in codes(ALL.split(frame)[0])


def test_equal_weights_alone_are_no_design(frame):
    kept, design = DesignColumns("w").split(frame.assign(w=7.5))
    assert design is None
    assert "w" not in kept


def test_equal_answers_with_different_weights_are_not_copies(frame):
    twice = pd.concat([frame, frame.assign(w=frame["w"] + 0.5)])
    assert len(DesignColumns("w").split(twice)[0]) == 240


def test_repeated_ids_are_clusters_but_a_few_sites_are_a_variable(frame):
    frame = frame[["x", "y"]].assign(patient_id=frame.index // 3, site_id=frame.index // 30)
    kept, design = DesignColumns().split(frame)
    assert design.names == {"clusters": "patient_id"}
    assert "site_id" in kept
    assert "repeated-ids" in codes(kept)
    assert DesignColumns().split(frame, ["patient_id"])[1] is None


def test_a_subsample_takes_whole_clusters_from_every_stratum():
    rows = np.arange(60)
    design = Design.of(60, strata=rows // 20, clusters=rows // 4)
    rng = np.random.default_rng(0)
    counts = np.array(
        [np.bincount(design.clusters[design.subsample(0.5, rng)], None, 15) for _ in range(400)]
    )
    assert set(counts.ravel()) == {0, 4}
    assert set(counts.reshape(400, 3, 5).sum(axis=2).ravel()) == {8, 12}
    np.testing.assert_allclose(counts.mean(axis=0) / 4, 0.5, atol=0.09)
