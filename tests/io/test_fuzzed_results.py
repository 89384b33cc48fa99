"""A saved result is either refused on loading, or can be printed, saved and queried."""

import contextlib
import copy
import json
import random
from pathlib import Path

import pytest

import mgraph
from mgraph import MGraphError

SAMPLES = sorted((Path(__file__).parents[1] / "saved").glob("*.json"))
VALUES = [None, True, 0, -1, 1.5, 10**400, float("nan"), "", "x", "y", [], {}, ["x"], [[]],
          [["x", "y"]], [["x", 1]], [{}], {"x": 1}]  # fmt: skip


def places(value, path=()):
    """The path to each part of a JSON document. Two items stand for a long list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


def damaged(saved, path, value):
    changed = part = copy.deepcopy(saved)
    for key in path[:-1]:
        part = part[key]
    if value is ...:
        del part[path[-1]]
    else:
        part[path[-1]] = value
    return changed


def use(result, folder, suffixes):
    assert result.summary()
    with contextlib.suppress(MGraphError):
        mgraph.adjustment_set(result, "x", "y")
    for suffix in suffixes:
        result.save(folder / f"again{suffix}")


def fuzz(sample, folder, count, suffixes):
    saved, rng, outcomes = json.loads(sample.read_text("utf-8")), random.Random(0), set()
    changes = [(path, value) for path in places(saved) for value in [..., *VALUES]]
    for path, value in rng.sample(changes, min(count, len(changes))):
        (folder / "damaged.json").write_text(json.dumps(damaged(saved, path, value)))
        try:
            result = mgraph.load(folder / "damaged.json")
        except MGraphError:
            outcomes.add("refused")
        else:
            use(result, folder, suffixes)
            outcomes.add("loaded")
    return outcomes


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_damaged_result_is_refused_or_usable(sample, tmp_path):
    assert fuzz(sample, tmp_path, 250, [".json", ".csv", ".dot"]) == {"loaded", "refused"}


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("rows", "many"),
        ("kinds", [["x", ["continuous"]]]),
        ("gates", [["y", 3]]),
        ("untested", [["x", "nobody"]]),
        ("missingness_causes", [["y", None]]),
        ("edges", [{"given": [], "p_value": 0.1}]),
        ("options", {}),
        ("partial", "no"),
        ("conflicts", 7),
    ],
)
def test_the_refusal_names_the_field(tmp_path, field, value):
    saved = json.loads(SAMPLES[1].read_text("utf-8"))
    (tmp_path / "damaged.json").write_text(json.dumps(saved | {field: value}))
    with pytest.raises(MGraphError, match=f"damaged.json.*field '{field}'"):
        mgraph.load(tmp_path / "damaged.json")


@pytest.mark.parametrize("text", ["", "[]", "null", "[" * 100_000, "\udcff"], ids=len)
def test_other_text_is_no_result(tmp_path, text):
    (tmp_path / "other.json").write_text(text, errors="surrogateescape")
    with pytest.raises(MGraphError, match="not a saved mgraph result"):
        mgraph.load(tmp_path / "other.json")
