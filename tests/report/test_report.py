"""The HTML report and its methods paragraph, also in a real browser."""

import dataclasses
import itertools
import re
import shutil
import tomllib
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import STRATEGIES, hide, linear

import mgraph
from mgraph.graph.dropout import Wave
from mgraph.independence.registry import BUILT_IN
from mgraph.report import methods
from mgraph.report.caveats import assumptions
from mgraph.report.html import result_html, write_report
from mgraph.report.methods import methods_paragraph
from mgraph.report.plots import diagram
from mgraph.report.references import REFERENCES, cited_in
from mgraph.result.result import STABILITY_COLUMNS
from mgraph.search.colliders import RULES

ODD_NAMES = ["<script>", 'a"b', "=1+1", "$x$", "소득", "<img src=x>", 7]
MIDDLE = """path => {
    const point = path.getPointAtLength(path.getTotalLength() / 2);
    const {x, y} = point.matrixTransform(path.getScreenCTM());
    return [x, y];
}"""
BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    chain = {b: {a: 0.7} for a, b in itertools.pairwise("abcdefg")}
    table = linear(rng, 600, a={}, **chain)
    table["c"] = hide(rng, table["c"], table["b"] < -0.5)
    return table.set_axis(ODD_NAMES, axis=1)


@pytest.fixture(scope="module")
def result(data):
    return mgraph.discover(data, search="pc", imputer="mcmc", m=10, seed=5)


@pytest.fixture(scope="module")
def resampled(result):
    shares = [0.09, 1.0, 0.8, 0.25, 0.95, 0.5]
    edges = result.edges.assign(
        stability=shares, mark_stability=shares, p_value=[1e-9, np.nan, 2e-30, 0.002, 1e-120, 0.01]
    )
    pairs = pd.DataFrame({"source": ["<script>"], "target": [7], "adjacency": [0.7]})
    pairs = pairs.reindex(columns=STABILITY_COLUMNS, fill_value=0.0)
    options = {**result.options, "resamples": 100}
    return dataclasses.replace(result, edges=edges, stability=pairs, options=options)


def text_of(result, folder):
    write_report(result, folder / "report.html")
    return unescape(re.sub("<[^>]*>", "", (folder / "report.html").read_text("utf-8")))


def with_options(result, **options):
    return dataclasses.replace(result, options=result.options | options)


@pytest.mark.parametrize("missing", STRATEGIES)
def test_methods_name_the_strategy_that_ran_and_no_other(data, missing):
    found = mgraph.discover(data.iloc[:, :4], search="pc", missing=missing, alpha=0.02, seed=3)
    text = methods_paragraph(found)
    phrases = {
        "list-wise deletion": {"listwise"},
        "test-wise deletion)": {"testwise", "permc", "drw", "mvpc"},
        "permutation-based": {"permc", "mvpc"},
        "density-ratio": {"drw", "mvpc"},
        "imputed 20 times": {"impute"},
        "Rubin's rules": {"impute"},
        "subsample": set(),
        "BOSS": set(),
    }
    assert {p for p in phrases if p in text} == {p for p in phrases if missing in phrases[p]}
    for fact in ("600 rows", "level 0.02", "Fisher's z", "seed 3", f"numpy {np.__version__}"):
        assert fact in text
    assert any("own missingness" in line for line in assumptions(found)) == (
        missing in ("permc", "drw", "mvpc")
    )


def test_methods_follow_the_search_and_the_rest(data, result):
    boss = methods_paragraph(mgraph.discover(data.dropna(), search="boss", restarts=2))
    assert "Gaussian copula likelihood score and 2 random starts" in boss
    assert not re.search("imput|deletion|PC|level", boss)
    bare = mgraph.discover(data.dropna())
    sampled = mgraph.Note("rows-sampled", "The search used 60,000 of the rows.")
    text = methods_paragraph(dataclasses.replace(bare, notes=[sampled]))
    assert "up to 20 random starts" in text
    assert sampled in text
    assert any("spread alone" in line for line in assumptions(bare))

    fci = with_options(result, search="fci", missing="testwise", colliders="majority")
    text = methods_paragraph(dataclasses.replace(fci, unconfirmed=[(7, "$x$")], partial=True))
    assert re.search("FCI.*majority.*Zhang, 2008.*Strobl et al., 2018.*1 absent edge.*short", text)
    assert "Meek" not in text
    assert not any("No hidden variable" in line for line in assumptions(fci))

    uncaused = dataclasses.replace(result, missingness_causes={"=1+1": []})
    assert "no correction was applied" in methods_paragraph(with_options(uncaused, missing="drw"))
    own = methods_paragraph(with_options(result, test="gsq", imputer="Mine(k=1)"))
    assert re.search(r"G² test.*imputer “Mine\(k=1\)”\..*D4", own)


def test_methods_give_the_size_of_the_resamples(data):
    found = mgraph.stability(data.iloc[:, :3], resamples=2, search="fci", m=2, n_jobs=1)
    text = methods_paragraph(found)
    assert re.search(r"FCI.*imputation included.*2 resamples of \d+ distinct rows, with 2 ", text)


def test_every_bundled_choice_is_described_and_every_citation_listed(resampled):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    assert set(methods._IMPUTERS) == {
        "m-graph",
        *project["project"]["entry-points"]["mgraph.imputers"],
    }
    assert set(methods._TESTS) >= set(BUILT_IN) - {"auto"}
    changes = [{"imputer": name} for name in methods._IMPUTERS]
    changes += [{"test": name} for name in methods._TESTS] + [{"colliders": r} for r in RULES]
    changes += [{"search": "fci", "missing": "testwise"}]
    changes += [{"search": "boss", "score": "Gaussian", "restarts": 1}]
    cited, current = set(), dataclasses.replace(resampled, versions={"mgraph": "0.3.0"})
    changes += [{"weights": "w"}, {"weights": "w", **changes[-1]}]
    cohort = dataclasses.replace(
        current,
        notes=[*current.notes, mgraph.Note("levels-removed", "")],
        dropout=[Wave(["=1+1"], None, [], [], 600, 10, False)],
    )
    for one in [cohort, *(with_options(current, **change) for change in changes)]:
        text = methods_paragraph(one)
        citations = set(re.findall(r"[(;] ?([^(;)]+, \d{4})\)", text))
        assert len(cited_in(text)) == len(citations)
        cited |= citations
    assert cited == set(REFERENCES)


def test_a_loaded_result_gives_the_same_report(resampled, tmp_path):
    resampled.save(tmp_path / "result.json")
    write_report(resampled, tmp_path / "first.html")
    write_report(mgraph.load(tmp_path / "result.json"), tmp_path / "second.html")
    assert (tmp_path / "first.html").read_bytes() == (tmp_path / "second.html").read_bytes()


def test_the_first_saved_format_says_what_it_lacks(tmp_path):
    text = text_of(mgraph.load(Path(__file__).parents[1] / "saved" / "format-1.json"), tmp_path)
    for words in ("saved without its patterns", "Nothing was imputed", "version not recorded"):
        assert words in text


def test_caveats_and_omitted_figures_are_stated(result, tmp_path, monkeypatch):
    monkeypatch.setattr(diagram, "MOST_NODES", 3)
    doubtful = dataclasses.replace(
        with_options(result, search="fci"),
        partial=True,
        untested=[("<script>", 7)] * 205,
        unconfirmed=[("$x$", 7)],
        conflicts=["one <b>arrow</b> lost"],
        set_aside={7: "constant"},
        imputed={},
    )
    text = text_of(doubtful, tmp_path)
    for words in (
        "This result is partial", "Untested pairs (205)", "and 5 more", "$x$ and 7", "7: constant",
        "one <b>arrow</b> lost", "The learned graph: the figure is left out", "too large to read",
    ):  # fmt: skip
        assert words in text


def test_the_notebook_fragment_is_inert(result):
    fragment = result_html(result)
    tags = set(re.findall(r"<(\w+)", fragment))
    assert tags <= {"div", "p", "br", "img", "ul", "li", "details", "summary", "pre"}
    assert fragment.count("<img") == 1
    assert result.summary(details=True) in unescape(fragment)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_report_in_a_browser(resampled, tmp_path):
    from playwright.sync_api import sync_playwright

    path = tmp_path / "report.html"
    write_report(resampled, path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS
        )
        page = browser.new_page(viewport={"width": 375, "height": 700})
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror"):
            page.on(event, lambda complaint: complaints.append(complaint))
        page.goto(path.as_uri())

        def texts(selector):
            return page.locator(selector).all_text_contents()

        names = set(map(str, ODD_NAMES))
        assert names <= set(texts("#edges td")) & set(texts("#graph text"))
        assert texts("#near-misses td") == ["<script>", "7", "70%"]
        assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
        assert page.locator("figure svg").count() == 4
        assert page.evaluate("document.documentElement.scrollWidth") == 375

        page.locator("#edges button", has_text="Stability").click()
        assert texts("#edges td:nth-child(4)") == ["9%", "25%", "50%", "80%", "95%", "100%"]
        ascending = ["<1e-99", "2e-30", "1e-09", "0.002", "0.01"]
        for order, expected in (("ascending", ascending), ("descending", ascending[::-1])):
            page.locator("#edges button", has_text="p-value").press("Enter")
            assert texts("#edges td:nth-child(8)") == [*expected, "untested"]
            assert texts(f"#edges [aria-sort={order}]") == ["p-value"]

        page.locator("#graph text", has_text="=1+1").hover()
        assert set(texts("#graph [data-part]:not(.faded) text")) == {'a"b', "=1+1", "$x$"}

        def drawn():
            parts = page.locator("#graph [data-part^=edge]:not([display])")
            return set(parts.evaluate_all("parts => parts.map(part => part.dataset.part)"))

        # A click on the line itself, half way along it.
        edge = resampled.edges.iloc[0]
        row = page.locator("#edges tbody tr[data-stability='0.09']")
        line = page.locator(f"#graph [data-part={row.get_attribute('data-edge')}] .open")
        line.scroll_into_view_if_needed()
        page.mouse.click(*line.evaluate(MIDDLE))
        assert texts("#evidence p") == resampled.why(edge.source, edge.target).split("\n")
        page.keyboard.press("Escape")
        assert page.locator("#evidence").is_hidden()
        row.locator("button").press("Enter")
        assert page.locator("#evidence").is_visible()

        assert len(drawn()) == 6
        page.locator("input[name=stability]").fill("0.5")
        assert (len(drawn()), page.locator("#edges tbody tr:visible").count()) == (4, 4)
        assert page.locator("#evidence").is_hidden()
        page.locator("input[name=strength]").fill("0.5")
        kept = len(resampled.edges.query("stability >= 0.5 and strength >= 0.5"))
        assert len(drawn()) == kept < 4
        assert texts("#shown")[0].startswith(f"{kept} of 6 edges shown")
        with page.expect_download() as download:
            page.locator("#graph button").click()
        saved = ElementTree.parse(download.value.path())
        assert names < {text.text for text in saved.findall(".//{*}text")}
        assert len(saved.findall(".//{*}g[@data-part]/{*}path[@class]")) == 0
        assert saved.findall("{*}text")[-1].text.startswith(f"Not drawn: {6 - kept} with stability")
        assert (requests, complaints) == ([path.as_uri()], [])
