"""Public-domain example tables. README.md, beside this file, gives their sources."""

from pathlib import Path

from mgraph import Study, check_known, read_study

NAMES = ("nhefs", "nhanes")


def study_file(name: str) -> Path:
    check_known("example", [name], NAMES)
    return Path(__file__).with_name(f"{name}.toml")


def load(name: str) -> Study:
    """A table with its ordinal columns in order, and its tiers."""
    return read_study(study_file(name))
