"""Every public name has a numpydoc docstring that matches its signature, and its examples run."""

import doctest
import inspect
import re
import shutil
from functools import cached_property
from importlib import resources

import numpy as np
import pandas as pd
import pytest

import mgraph
from mgraph.independence.protocol import BaseTest


def public_objects():
    for name in mgraph.__all__:
        yield name, (public := getattr(mgraph, name))
        for member in dir(public) if inspect.isclass(public) else ():
            found = getattr(public, member)
            is_ours = str(getattr(found, "__module__", "")).startswith("mgraph")
            is_method = is_ours and inspect.isroutine(found)
            # What only the engine asks of a built-in test is not public.
            is_hidden = member.startswith("_") or found is getattr(BaseTest, member, None)
            if (is_method or isinstance(found, property | cached_property)) and not is_hidden:
                yield f"{name}.{member}", found


PUBLIC = dict(public_objects())


def documented_parameters(docstring):
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", docstring, re.M | re.S)
    entries = re.findall(r"^([*\w][^:\n]*?)(?: :.*)?$", section[1] if section else "", re.M)
    return [name.strip(" *") for entry in entries for name in entry.split(",")]


def actual_parameters(public):
    is_protocol = getattr(public, "_is_protocol", False)
    if not callable(public) or is_protocol or public is mgraph.MGraphError:
        return []
    names = inspect.signature(public).parameters
    return [name for name in names if name != "self" and not name.startswith("_")]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_lists_the_parameters(name):
    docstring = PUBLIC[name].__doc__
    assert docstring
    assert not docstring.startswith(f"{name}("), "It has only the text that dataclasses generate."
    # A method may defer to its protocol, and users never make a result or a study themselves.
    if protocol := re.search(r"as `([\w.]+)` describes", docstring):
        docstring = PUBLIC[protocol[1]].__doc__
    if name not in ("Imputations", "Result", "Study"):
        documented = documented_parameters(inspect.cleandoc(docstring))
        assert sorted(documented) == sorted(actual_parameters(PUBLIC[name]))


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
def test_the_examples_run(name, tmp_path, monkeypatch):
    shutil.copy(str(resources.files("mgraph_datasets") / "nhefs.csv"), tmp_path / "cohort.csv")
    monkeypatch.chdir(tmp_path)
    names = {"mgraph": mgraph, "np": np, "pd": pd}
    examples = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, names, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert runner.run(examples).failed == 0
