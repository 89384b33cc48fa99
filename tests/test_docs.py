"""Every Python example and every `mgraph` command in the manual runs."""

import ast
import doctest
import re
import shlex
import shutil
from importlib import resources
from pathlib import Path

import pytest
from typer.testing import CliRunner

from mgraph.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def folder_with_a_cohort_file(tmp_path, monkeypatch):
    bundled = tmp_path / "datasets" / "mgraph_datasets"
    bundled.mkdir(parents=True)
    for copy in (tmp_path / "cohort.csv", bundled / "nhefs.csv"):
        shutil.copy(str(resources.files("mgraph_datasets") / "nhefs.csv"), copy)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "pycon")], ids=lambda p: p.name)
def test_python_examples(page):
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    outcome = runner.run(examples)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_commands(page):
    text = "".join(blocks(page, "console")).replace("\\\n", "")
    for command in re.findall(r"^\$ (.*)", text, re.M):
        program, *arguments = shlex.split(command)
        outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert (program, outcome.exit_code) == ("mgraph", 0), outcome.output


def test_every_warning_is_in_the_manual():
    codes = set()
    for path in [*ROOT.glob("mgraph/**/*.py"), *ROOT.glob("plugins/**/*.py")]:
        if '"warning"' in (source := path.read_text("utf-8")):
            calls = (ast.unparse(n) for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Call))
            found = (re.match(r"[\w.]*Note\('([\w-]+)'.*'warning'", call) for call in calls)
            codes |= {match[1] for match in found if match}
    listed = re.findall(r"`([\w-]+)`", (ROOT / "docs" / "warnings.md").read_text("utf-8"))
    assert "time-limit" in codes
    assert codes <= set(listed)
