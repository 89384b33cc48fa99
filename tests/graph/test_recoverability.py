"""Formulas, proofs and implications, against exact binary models."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from binary_models import BinaryModel, R, is_in, is_proof, queries, random_mgraph

import mgraph
from mgraph import Graph, MGraph, MGraphError, check_implications
from mgraph.api.check_implications import holm

FAMILIES = {
    "plain": {},
    "latents": {"latents": 2},
    "indicator edges": {"between_indicators": 0.6},
    "everything": {"latents": 1, "between_indicators": 0.4, "onto_variables": 0.5},
}
CRISS_CROSS = {"x": ["y"], "y": ["x", R("x")]}


def assert_true_law(verdict, model):
    formula = verdict.formula
    found = formula.evaluate(model.table, weights=model.p)
    np.testing.assert_allclose(found, model.law(formula.target, formula.given), atol=1e-10)


@pytest.mark.parametrize("family", FAMILIES)
def test_verdicts_hold_in_exact_models(family):
    rng, answers = np.random.default_rng(11), Counter()
    for size in [3] * 14 + [4] * 6:
        g = random_mgraph(rng, size, **FAMILIES[family])
        model, asked = BinaryModel(g, rng), list(queries(g.variables))
        joint = g.recoverability().answer
        assert joint == "yes" or g.full_law().answer == "no"
        assert joint != "unknown" or family not in ("plain", "latents")
        for index in [0, *rng.choice(len(asked), 4)]:
            target, given = asked[index]
            verdict = g.recoverability(target, given=given)
            answers[verdict.answer] += 1
            assert verdict.answer == "yes" or joint != "yes"
            if verdict.answer == "yes":
                assert_true_law(verdict, model)
            elif verdict.answer == "no":
                assert is_in(verdict.path, g)
                assert is_proof(verdict.path, g, target, given, rng)
    assert min(answers["yes"], answers["no"]) > answers["unknown"]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_full_law_is_decided_rightly(family):
    rng, answers = np.random.default_rng(12), set()
    for _ in range(12):
        g = random_mgraph(rng, **FAMILIES[family])
        verdict, nodes = g.full_law(), g.variables + g.indicators
        answers.add(verdict.answer)
        if verdict.answer == "yes":
            assert BinaryModel(g, rng).is_locally_identified(nodes)
        else:
            assert is_in(verdict.path, g)
            assert is_proof(verdict.path, g, nodes, [], rng)
    assert answers == {"yes", "no"}


@pytest.mark.parametrize(
    ("edges", "missingness", "target", "given", "formula"),
    [
        (["xy"], {"y": []}, None, [], "P(x, y) = P(x, y | R_y=0)"),
        (["xy"], {"y": ["x"]}, None, [], "P(x, y) = P(y | x, R_y=0) P(x)"),
        (["xy"], {"x": ["x"]}, "y", "x", "P(y | x) = P(y | x, R_x=0)"),
        (
            ["xy"],
            {"x": ["y"], "y": ["x"]},
            None,
            [],
            "P(x, y) = P(x, y, R_x=0, R_y=0) / [P(R_x=0 | y, R_y=0) P(R_y=0 | x, R_x=0)]",
        ),
        (["cy", "cm"], {"y": ["m"], "m": ["m"]}, "y", [], "P(y) = sum_{c} P(y | c, R_y=0) P(c)"),
        (["uw"], {"y": ["u"]}, "y", [], "P(y) = P(y | R_y=0)"),
        (
            ["xy"],
            {"x": ["y"], "y": [R("x")]},
            ["x", "y"],
            [],
            "P(x, y) = P(x, y, R_x=0, R_y=0) / OR(R_x=0, R_y=0 | y)",
        ),
        ([], CRISS_CROSS, "y", [], "P(y) = sum_{R_x} P(y | R_x, R_y=0) P(R_x)"),
    ],
)
def test_known_formulas(edges, missingness, target, given, formula):
    g = MGraph(map(tuple, edges), missingness, ["u"] if "u" in "".join(edges) else [])
    verdict = g.recoverability(target, given=given)
    assert str(verdict.formula) == formula
    assert_true_law(verdict, BinaryModel(g, np.random.default_rng(0)))


def test_odds_ratios_recover_a_chain_of_three_indicators():
    missingness = {"a": ["c", R("b")], "b": ["a", R("c")], "c": ["a", "b"]}
    g = MGraph(itertools.combinations("abc", 2), missingness)
    assert g.recoverability().reason == "odds ratios"
    assert_true_law(g.recoverability(), BinaryModel(g, np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("edges", "missingness", "target", "given", "path"),
    [
        ([("x", "y")], {"x": ["x"]}, ["x"], ["y"], "x --> R_x"),
        ([("x", R("x"), "<->")], {"x": []}, ["x"], [], "x <-> R_x"),
        ([("x", "w"), ("w", R("x"), "<->")], {"x": []}, ["w"], ["x"], "x --> w <-> R_x"),
        ([("x", "w"), (R("x"), "w")], {"x": []}, ["x", "w"], [], "x --> w <-- R_x"),
        (
            [("x", "a", "<->"), ("a", "b", "<->"), ("b", R("x"), "<->")],
            {"x": []},
            ["a"],
            ["b", "x"],
            "x <-> a <-> b <-> R_x",
        ),
        ([("x", "y")], CRISS_CROSS, ["x", "y"], [], "x --> y --> R_x --> R_y <-- x"),
    ],
)
def test_known_obstructions(edges, missingness, target, given, path):
    g = MGraph(edges, missingness)
    verdict = g.recoverability(target, given=given)
    assert (verdict.answer, str(verdict.path)) == ("no", path)
    assert is_proof(verdict.path, g, target, given, np.random.default_rng(0))


def test_a_colluder_costs_the_full_law_but_not_the_joint():
    g = MGraph([("x", "y")], {"x": [], "y": ["x", R("x")]})
    assert str(g.full_law().path) == "x --> R_y <-- R_x"
    assert_true_law(g.recoverability(), BinaryModel(g, np.random.default_rng(0)))


def test_answers_on_a_cpdag_hold_in_the_dag_behind_it():
    rng, undirected = np.random.default_rng(13), 0
    for _ in range(20):
        g = random_mgraph(rng, 4)
        pattern = mgraph.cpdag(Graph([e for e in g.graph.edges if e.target in g.variables]))
        undirected += len(pattern.edges) - len(pattern.arrows)
        learned, model = (
            MGraph(pattern.edges, g.missingness, nodes=g.variables),
            BinaryModel(g, rng),
        )
        assert all(model.dependence(*one) < 1e-12 for one in learned.implications())
        for target, given in [("a", "b"), (["c", "d"], [])]:
            if (verdict := learned.recoverability(target, given=given)).answer == "yes":
                assert_true_law(verdict, model)
    assert undirected > 10


@pytest.mark.parametrize("mark", ["o-o", "o->", "---"])
def test_open_marks_allow_the_variables_any_law(mark):
    ring = [(a, b, mark) for a, b in ["ab", "bc", "dc", "ad"]]
    missingness = {"a": ["b"], "b": ["c"], "d": ["d"]}
    g = MGraph(ring, missingness)
    model = BinaryModel(
        MGraph(itertools.combinations("abcd", 2), missingness), np.random.default_rng(0)
    )
    assert_true_law(g.recoverability("a", given="c"), model)
    assert (g.mechanism, g.recoverability().answer, g.full_law().answer) == ("MNAR", "no", "no")
    unknown = MGraph(ring, {"a": ["d"], "d": ["d"]}).recoverability("a")
    assert ("no DAG" if mark == "---" else "circle") in unknown.reason
    with pytest.warns(UserWarning, match="left out"):
        assert max(model.dependence(*one) for one in g.implications()) < 1e-12


def test_marks_at_an_indicator():
    circled = MGraph([("x", "w", "o->"), ("w", R("x"), "o->")], {"x": []})
    assert circled.recoverability().answer == circled.full_law().answer == "unknown"
    with pytest.raises(MGraphError, match="o->"):
        _ = circled.mechanism
    confounded = MGraph([("x", "w"), ("w", R("x"), "<->")], {"x": []})
    assert (confounded.mechanism, "<->" in repr(confounded)) == ("MNAR", True)
    assert confounded.broken_assumptions() == [("no latent confounder", ("w", R("x")))]
    assert confounded.is_d_separated("x", R("x"))
    assert not confounded.is_d_separated("x", R("x"), "w")
    assert MGraph([("x", "w", "o-o")], {"x": ["w"]}).mechanism == "MAR"


def test_the_order_of_the_input_does_not_matter():
    rng = np.random.default_rng(14)
    for _ in range(20):
        g = random_mgraph(rng, 4, **FAMILIES["everything"])
        turned = MGraph(
            g.graph.edges[::-1], dict.fromkeys(reversed(g.missingness)), g.latent, g.variables[::-1]
        )
        for ask in (MGraph.recoverability, MGraph.full_law, MGraph.implications):
            assert str(ask(g)) == str(ask(turned))


def test_a_formula_on_labels_and_on_a_stratum_with_no_complete_row():
    formula = MGraph([(1, "y")], {"y": [1]}).recoverability("y").formula
    data = pd.DataFrame({1: [0, 0, 0, 0, 7, 7], "y": ["no", "yes", None, None, "yes", "yes"]})
    assert formula.evaluate(data).to_dict() == pytest.approx({"no": 1 / 3, "yes": 2 / 3})
    data.loc[4:, "y"] = None
    assert formula.evaluate(data).isna().all()


@pytest.mark.parametrize("family", FAMILIES)
def test_implications_hold_and_leave_out_no_pair(family):
    rng, count = np.random.default_rng(15), 0
    for _ in range(12):
        g = random_mgraph(rng, **FAMILIES[family])
        model, listed = BinaryModel(g, rng), g.implications()
        assert all(model.dependence(*one) < 1e-12 for one in listed)
        count += len(listed)
        expected, nodes = set(), g.variables + g.indicators
        for (x, y), size in itertools.product(itertools.combinations(nodes, 2), range(len(nodes))):
            for given in itertools.combinations(set(nodes) - {x, y}, size):
                zero = {R(name) for name in (x, y, *given) if name in g.missingness}
                if not zero & {x, y} and g.is_d_separated(x, y, zero.union(given)):
                    expected.add(frozenset((x, y)))
        assert {frozenset(one[:2]) for one in listed} == expected
    assert count > 15


def test_the_check_passes_the_true_graph_and_rejects_wrong_ones():
    truth = mgraph.simulate(8, 3000, mechanism="mnar", seed=5)
    g = truth.mgraph
    assert set(check_implications(g, truth.data)["outcome"]) == {"passed"}
    among = [edge for edge in g.graph.edges if edge.target in g.variables]
    for wrong in (
        MGraph(among, dict.fromkeys(g.missingness), nodes=g.variables),
        MGraph([], g.missingness, nodes=g.variables),
    ):
        assert check_implications(wrong, truth.data)["outcome"][0] == "rejected"


def test_each_implication_is_tested_on_its_own_rows():
    g = MGraph([("a", "b"), ("b", "c")], {"a": ["b"], "b": ["c"], "c": []})
    rng = np.random.default_rng(16)
    data = BinaryModel(g, rng).sample(4000, rng)
    table = data.assign(**{str(R(name)): data[name].isna() for name in data})
    checked = check_implications(g, data, test="gsq")
    assert len(checked) == len(g.implications()) > 5
    for row in checked.itertuples():
        rows = table.dropna(subset=list(row.observed))
        alone = mgraph.ci_test(rows, str(row.x), str(row.y), map(str, row.given), test="gsq")
        assert (row.n, row.p_value) == (len(rows), pytest.approx(alone.p_value))


def test_curved_causes_of_missingness_refute_nothing():
    rng = np.random.default_rng(17)
    data = pd.DataFrame(rng.normal(size=(5000, 3)), columns=["w", "x", "y"])
    for name in "xy":
        data.loc[rng.random(5000) < np.minimum(0.1 + data["w"] ** 2 / 4, 0.8), name] = np.nan
    checked = check_implications(MGraph([], {"x": ["w"], "y": ["w"]}), data)
    assert set(checked["outcome"]) == {"passed"}


def test_untestable_is_not_passed():
    data = pd.DataFrame(np.random.default_rng(18).normal(size=(200, 3)), columns=list("abc"))
    data.loc[:99, "a"] = data.loc[100:, "b"] = np.nan
    g = MGraph([], {"a": [], "b": [], "c": []})
    outcomes = check_implications(g, data).set_index(["x", "y"])["outcome"].to_dict()
    assert outcomes["a", "b"] == outcomes["a", R("c")] == "untestable"
    assert (outcomes["a", "c"], outcomes[R("a"), R("b")]) == ("passed", "rejected")
    assert check_implications(MGraph([("a", "c")], {"a": ["c"]}), data).empty


def test_holm_agrees_with_statsmodels():
    from statsmodels.stats.multitest import multipletests

    p = np.random.default_rng(19).random(30) ** 4
    adjusted = holm(np.append(np.nan, p))
    np.testing.assert_allclose(adjusted, np.append(np.nan, multipletests(p, method="holm")[1]))


G = MGraph([("x", "y"), ("u", "y")], {"y": ["x"]}, ["u"])
DATA = pd.DataFrame({"x": [0, 1, 0, 1, 1], "y": [0, 1, None, 0, 1]})
WIDE = pd.DataFrame({"x": range(4000), "y": range(4000)})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: G.recoverability("u"), "Unknown measured variable 'u'"),
        (lambda: G.recoverability("y", given="y"), "twice"),
        (lambda: G.recoverability([]), "empty"),
        (lambda: G.recoverability("y", givn="x"), "Did you mean 'given'"),
        (lambda: bool(G.recoverability()), "three values"),
        (lambda: MGraph([], {"x": [], "y": [G.proxy("x")]}).full_law(), "proxy"),
        (lambda: G.recoverability().formula.evaluate(DATA[["x"]]), "Unknown column 'y'"),
        (lambda: G.recoverability().formula.evaluate(DATA, weights=[1]), "5 numbers"),
        (lambda: G.recoverability().formula.evaluate(DATA.shift()), "no indicator"),
        (lambda: G.recoverability().formula.evaluate(WIDE), "Bin the columns"),
        (lambda: check_implications(G.graph, DATA), "must be an MGraph"),
        (lambda: check_implications(G, DATA, alpha=2), "alpha"),
        (lambda: check_implications(G, DATA[["x"]]), "Unknown column 'y'"),
        (lambda: check_implications(MGraph(nodes="xy"), DATA), "no indicator"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(MGraphError, match=message):
        call()
