"""Public-domain example tables. README.md, beside this file, gives their sources."""

import tomllib
from importlib import resources
from typing import NamedTuple

import pandas as pd

import mgraph
from mgraph.errors import check_known

NAMES = ("nhefs",)


class Example(NamedTuple):
    data: pd.DataFrame
    knowledge: mgraph.Knowledge


def load(name: str) -> Example:
    """A table with its ordinal columns in order, and its tiers."""
    check_known("example", [name], NAMES)
    folder = resources.files(__name__)
    study = tomllib.loads((folder / f"{name}.toml").read_text(encoding="utf-8"))
    with resources.as_file(folder / f"{name}.csv") as path:
        data = mgraph.read_table(path, levels=study["levels"])
    return Example(data, mgraph.Knowledge(tiers=study["tiers"]))
