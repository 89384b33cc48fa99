"""Reading any graph or knowledge file gives a result or an MGraphError, quickly."""

import contextlib
import random
import re
import time

import pytest

import mgraph
from mgraph import MGraph, MGraphError
from mgraph.graph.unjudged import Unjudged

GRAPH = MGraph(
    [("u", "x"), ("u", "y z"), ("x", 3, "o->"), ("y z", "s"), (3, "w", "<->")],
    latent="u",
    selected="s",
    adjusted="w",
    unjudged=Unjudged([("x", "w")], {3: "constant"}, has_ambiguous_triples=True, partial=True),
)
KNOWLEDGE = """/knowledge
addtemporal
1* a "b c"
2- d x*
3 e
forbiddirect
a e
requiredirect
a d
forbiddengroup
e
x1 x2
"""
PIECES = [
    *'{}[]()<>"\\,;=+-@*%&:. \n\r\t\0\x85²٣é', "->", "<->", "-->", "o-o", "%FF", "9" * 5000, "",
    "graph", "latent", "selected", "untested", "true", "int", "Graph Edges:", "/knowledge comma",
]  # fmt: skip


def mutations(text, count):
    """Copies of `text` in which a few tokens were replaced, repeated or cut off."""
    rng, tokens = random.Random(0), re.findall(r"(?s)\w+|.", text)
    for _ in range(count):
        changed = list(tokens)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(changed))
            changed[start : start + rng.choice([0, 1, 1, 5, 999])] = [
                rng.choice(rng.choice([PIECES, tokens]))
            ]
        yield "".join(changed)


def read(path):
    if path.stem == "knowledge":
        return mgraph.read_knowledge(path, columns=["a", "b c", "d", "e", "x1", "x2"])
    graph = mgraph.read_graph(path)
    with contextlib.suppress(MGraphError):
        mgraph.adjustment_set(graph, "x", "y z")
    return graph


@pytest.mark.filterwarnings("ignore:No key type")
@pytest.mark.parametrize("name", ["g.dagitty", "g.txt", "g.graphml", "knowledge.txt"])
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    path, outcomes = tmp_path / name, set()
    if path.stem == "knowledge":
        path.write_text(KNOWLEDGE)
    else:
        mgraph.write_graph(GRAPH, path)
    for text in mutations(path.read_text("utf-8"), 1000):
        path.write_text(text, "utf-8")
        try:
            read(path)
            outcomes.add("read")
        except MGraphError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


LONG = 50_000
GROUP = "{" + " ".join(f"a{number}" for number in range(5000)) + "}"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.dagitty", 'dag { "' + '\\"' * LONG),
        ("g.dagitty", "dag {" + '"a"+' * LONG),
        ("g.dagitty", "dag {" + " -> ".join(map(str, range(LONG // 5))) + "}"),
        ("g.dagitty", f"dag {{ {GROUP} -> {GROUP.replace('a', 'b')} }}"),
        ("g.txt", "Graph Nodes:\na;b\nGraph Edges:\na" + " " * LONG + "b"),
        ("g.txt", "Graph Nodes:\na;b\nGraph Edges:\na --> b" + " c" * LONG),
        ("g.graphml", "<graphml>" + "<graph><node id='a'>" * LONG),
        ("knowledge.txt", "addtemporal\n1 " + "a" * 4 * LONG),
        ("knowledge.txt", "addtemporal\n" + "1" * LONG),
        ("knowledge.txt", "addtemporal\n" + "".join(f"{n}- a{n}\n" for n in range(3000))),
        ("knowledge.txt", f"forbiddengroup\n{GROUP}\n{GROUP}"),
    ],
    ids=lambda value: value[:16],
)
def test_a_huge_or_repetitive_file_takes_little_time(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    start = time.process_time()
    with contextlib.suppress(MGraphError):
        read(tmp_path / name)
    assert time.process_time() - start < 3
