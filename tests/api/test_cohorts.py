"""Long tables, drop-out and death, through the public functions."""

import itertools

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import mgraph
from mgraph import Knowledge, MGraphError
from mgraph.cli import app
from mgraph.report.methods import methods_paragraph

LONG = {"subject": "subject", "time": "visit"}
R = mgraph.MGraph.indicator


def between_columns(graph):
    pairs = (edge[:2] for edge in graph.edges)
    return {frozenset(pair) for pair in pairs if len({n.removesuffix("(t-1)") for n in pair}) > 1}


def codes(result):
    return {note.code for note in result.notes}


@pytest.fixture(scope="module")
def cohort():
    return mgraph.simulate(4, 600, visits=5, dropout=0.4, seed=3)


@pytest.fixture(scope="module")
def result(cohort):
    return mgraph.discover(cohort.data, **LONG)


def clinic(subjects=400, seed=0):
    """Sex acts on x. A lasting trait acts on x, y and ill, which have no edge between them."""
    rng = np.random.default_rng(seed)
    subject, visit = np.indices((subjects, 5)).reshape(2, -1)
    sex, trait = rng.integers(2, size=subjects)[subject], rng.normal(size=subjects)[subject]
    x, y, z = trait + 0.3 * visit + rng.normal(size=(3, len(visit)))
    return pd.DataFrame(
        {
            "subject": subject,
            "visit": visit,
            "sex": np.array(["f", "m"])[sex],
            "age": rng.integers(40, 70, subjects)[subject] + 2 * visit,
            "x": x + 1.5 * sex,
            "y": y,
            "ill": (z > 0.5) * 1,
        }
    )


@pytest.mark.parametrize("search", ["boss", "pc", "fci"])
def test_every_search_finds_the_edges_of_a_cohort(search):
    cohort = mgraph.simulate(4, 2000, visits=5, dropout=0.4, seed=3)
    found = mgraph.discover(cohort.data, search=search, **LONG)
    # One effect nearly cancels its indirect path, which only a score can see through.
    assert between_columns(found.graph) <= between_columns(cohort.dag)
    assert len(between_columns(cohort.dag) - between_columns(found.graph)) <= (search != "boss")
    assert not any(found.lags[target] for target in found.edges.target[found.edges.mark == "-->"])


@pytest.mark.parametrize("missing", ["impute", "mvpc", "permc", "drw", "testwise", "listwise"])
def test_every_strategy_takes_a_long_table(missing):
    cohort = mgraph.simulate(3, 300, visits=5, incomplete=0.3, missing_rate=0.15, seed=1)
    m = 3 if missing == "impute" else None
    found = mgraph.discover(cohort.data, search="pc", missing=missing, m=m, **LONG)
    assert len(between_columns(found.graph) ^ between_columns(cohort.dag)) <= 1


def test_levels_and_shared_trends_make_no_edges_and_static_columns_are_one_node():
    found = mgraph.discover(clinic(), **LONG)
    assert between_columns(found.graph) == {frozenset(["sex", "x"])}
    assert found.time_tiers["Static"] == ["sex", "age"]
    assert found.graph.nodes == ["sex", "age", "x", "y", "ill", "x(t-1)", "y(t-1)", "ill(t-1)"]


def test_order_units_and_gaps_in_time_do_not_matter(cohort, result):
    data = cohort.data.sample(frac=1, random_state=0).iloc[:, ::-1]
    data = data.assign(X1=data.X1 * 1000, visit=data.visit.map("V{}".format))
    assert set(mgraph.discover(data, **LONG).graph.edges) == set(result.graph.edges)


def test_a_lag_is_the_previous_visit_however_far_back():
    rng = np.random.default_rng(0)
    data = clinic()[["subject", "visit", "x"]]
    data["visit"] = pd.Series(rng.integers(1, 400, len(data))).groupby(data.subject).cumsum()
    data["y"] = data.groupby("subject").x.shift().fillna(0) + rng.normal(size=len(data))
    found = mgraph.discover(data, lags=2, **LONG)
    assert between_columns(found.graph) == {frozenset(["x(t-1)", "y"])}
    assert found.rows == 3 * 400


def test_knowledge_names_the_plain_columns():
    known = Knowledge(tiers=[["y"], ["x"], ["sex"]], required=[("y", "x")])
    found = mgraph.discover(clinic(), knowledge=known, **LONG)
    assert found.graph.mark("y", "x") == found.graph.mark("x", "sex") == "-->"
    assert found.disputed == [("y", "x")]
    assert found.time_tiers["Outcomes"] == ["sex"]
    with pytest.raises(MGraphError, match="forward in time"):
        mgraph.discover(clinic(), knowledge=Knowledge(required=[("x", "y(t-1)")]), **LONG)


def test_drop_out_is_one_chain_whether_rows_are_absent_or_empty(cohort, result):
    (cause,) = cohort.mgraph.missingness["X1"]
    assert result.dropout[-1].causes == result.missingness_causes["X2"] == [cause]
    assert result.mgraph.graph.mark(R("X1(t-1)"), R("X1")) == "-->"
    every_row = cohort.complete[[*LONG.values()]].merge(cohort.data, how="left")
    with_empty_rows = mgraph.discover(every_row, **LONG)
    assert (with_empty_rows.dropout, with_empty_rows.graph) == (result.dropout, result.graph)
    past = result.time_tiers["t-1"]
    assert result.mgraph.recoverability(result.time_tiers["t"], given=past).answer == "yes"
    assert result.mgraph.recoverability(past).answer != "yes"


def test_no_separation_rests_on_the_gaps_between_lagged_nodes(result):
    assert not result.untested
    assert set(itertools.combinations(result.time_tiers["t-1"], 2)) <= {
        *result.graph.unjudged.untested
    }


@pytest.mark.parametrize("renames", [False, True])
def test_drop_out_in_a_wide_table(renames):
    cohort = mgraph.simulate(2, 2000, visits=4, dropout=0.5, wide=True, seed=1)
    names = dict(zip(cohort.data, "abcdefgh" if renames else cohort.data, strict=True))
    found = mgraph.discover(cohort.data.rename(columns=names), search="pc")
    for visit, wave in enumerate(found.dropout, start=2):
        assert wave.columns == [names[f"X1_{visit}"], names[f"X2_{visit}"]]
        true = cohort.mgraph.missingness[f"X1_{visit}"]
        assert wave.causes == [names[cause] for cause in true if cause in names]
    assert found.mgraph.monotone == [(names[f"X1_{v}"], names[f"X1_{v + 1}"]) for v in (2, 3)]
    assert found.mgraph.recoverability().answer == "yes"


def test_waves_are_found_by_name_when_single_cells_are_missing_too():
    options = {"dropout": 0.5, "missing_rate": 0.1, "mechanism": "mcar", "incomplete": 1}
    data = mgraph.simulate(3, 2000, visits=3, wide=True, seed=1, **options).data
    found = mgraph.discover(data, search="pc")
    assert [sorted(wave.columns) for wave in found.dropout] == [[*data][3:6], [*data][6:]]


def test_parts_of_one_examination_are_not_drop_out():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(500, 4)), columns=["age", "pulse", "sbp", "dbp"])
    data.loc[:50, "pulse"] = data.loc[:100, ["sbp", "dbp"]] = np.nan
    assert not mgraph.discover(data, search="pc").dropout


@pytest.mark.parametrize("wide", [False, True])
def test_death_is_a_gate(wide):
    cohort = mgraph.simulate(3, 1500, visits=3, dropout=0.3, death=0.2, wide=wide, seed=2)
    found = mgraph.discover(cohort.data, search="pc", **({} if wide else LONG))
    name, dead = ("X1_3", "dead_3") if wide else ("X1", "dead")
    assert found.dropout[-1].gates == found.gates[name] == [f"{dead} is 1"]
    assert {*found.dropout[-1].causes} == {*cohort.mgraph.missingness[name]} - {R("X1_2")}


def test_independent_random_walks_have_no_edges_with_time_and_a_warning_without():
    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 4)).cumsum(0), None, [*"abcd"])
    walks["date"] = pd.date_range("2020-01-01", periods=len(walks))
    timed = mgraph.discover(walks, time="date")
    assert not between_columns(timed.graph)
    assert not timed.warnings
    (warning,) = mgraph.discover(walks.sample(frac=1, random_state=0)).warnings
    assert warning.code == "serial-rows"
    assert "time='date'" in warning


def test_two_visits_cannot_show_levels_and_it_says_so():
    data = clinic().query("visit < 2")
    assert "levels-not-removed" in codes(mgraph.discover(data, search="pc", **LONG))


@pytest.mark.parametrize("options", [LONG, {"subject": "subject"}, {}])
def test_a_patient_gets_one_sex(options):
    complete = clinic(100)
    hidden = (np.random.default_rng(0).random(len(complete)) < 0.3) | (complete.subject < 5)
    for table in mgraph.impute(complete.assign(sex=complete.sex.mask(hidden)), m=2, **options):
        assert (table.groupby("subject").sex.nunique(dropna=False) == 1).all()
        is_known = (~hidden).groupby(complete.subject).transform("any")
        pd.testing.assert_frame_equal(table[is_known], complete[is_known])


def test_imputed_cells_follow_the_other_visits_of_their_subject():
    complete = mgraph.simulate(2, 300, visits=5, degree=0, level_share=0.6, seed=0).data
    hidden = np.random.default_rng(0).random(len(complete)) < 0.3
    data = complete.assign(X1=complete.X1.mask(hidden)).sample(frac=1, random_state=0)

    def persistence(table):
        table = table.sort_index()
        return table.X1.corr(table.groupby("subject").X1.shift())

    imputed = np.mean([persistence(table) for table in mgraph.impute(data, m=3, **LONG)])
    assert imputed == pytest.approx(persistence(complete), abs=0.05)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            {"visit": [0, 1, 1, 3, 4] * 30},
            LONG,
            r"index 1, 2, 6, .* 'subject' and the same 'visit'",
        ),
        ({}, {"time": "visit"}, "name those in `subject`"),
        ({"subject": [None, *range(149)]}, LONG, r"'subject'.* missing in the row with index 0\."),
        ({"visit": [*range(149), None]}, LONG, r"'visit'.* index 149\."),
        ({"visit": [*"abcde"] * 30}, LONG, "no known order"),
        ({}, {"subject": "who"}, "who"),
        ({}, {"lags": 2}, "needs `time`"),
    ],
)
@pytest.mark.parametrize("function", [mgraph.discover, mgraph.impute])
def test_bad_input_is_named(function, change, options, message):
    with pytest.raises(MGraphError, match=message):
        function(clinic(30).assign(**change), **options)


def test_the_options_are_saved_stated_and_drawn(result, tmp_path):
    result.save(tmp_path / "result.json")
    loaded = mgraph.load(tmp_path / "result.json")
    assert loaded.options.items() >= {**LONG, "lags": 1}.items()
    assert (loaded.dropout, loaded.lags, loaded.mgraph) == (
        result.dropout,
        result.lags,
        result.mgraph,
    )
    assert "subjects (subject) in order of visit" in methods_paragraph(loaded)
    assert {"t-1", "t"} <= {text.get_text() for text in mgraph.plot_graph(loaded).axes[0].texts}


def test_stability_draws_whole_subjects_from_the_command_line(tmp_path):
    table, out = str(tmp_path / "visits.csv"), str(tmp_path / "result.json")
    for command in (
        ["simulate", "--out", table, "--variables", "3", "--rows", "400", "--visits", "5"],
        ["discover", table, "--subject", "subject", "--time", "visit", "--search", "pc",
         "--bootstrap", "3", "--n-jobs", "1", "--out", out],
    ):  # fmt: skip
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    saved = mgraph.load(out)
    assert saved.edges.stability.max() == 1
    assert "of the subjects" in methods_paragraph(saved)
