"""The language of dagitty (Textor and others, 2016), in which a circle mark is written @.

dag {
u [latent,pos="0.2,1.5"]
x <- u -> { y z }
}
"""

import re
from typing import NoReturn

from mgraph._runtime.errors import MGraphError
from mgraph.graph.graph import Edge, Graph, Node, as_stated, reverse
from mgraph.io.graphs.export import KINDS, Export
from mgraph.io.graphs.spelling import Spelling

_MARKS = {"->": "-->", "--": "---", "<->": "<->", "@->": "o->", "@-@": "o-o", "--@": "--o"}
_SYMBOLS = {mark: symbol for symbol, mark in _MARKS.items()}
_MARKS |= {reverse(symbol): reverse(mark) for symbol, mark in _MARKS.items()}
_LATENT = ("latent", "l", "unobserved", "u")

# A last backslash would escape the closing quote, and dagitty keeps two names for itself.
_SPELLING = Spelling(r"\\\Z|^(?=(?:graph|node)\Z).")
_BARE = re.compile(r"[0-9A-Za-z_.]+")
_TOKEN = re.compile(r'"(?:\\"|[^"])*+"|<->|@->|<-@|@-@|--@|@--|->|<-|--|-?[\w.]+|\S')


def write(export: Export) -> str:
    nodes = [_quoted(node) + " [latent]" * (node in export.latent) for node in export.graph.nodes]
    edges = [f"{_quoted(a)} {_SYMBOLS[mark]} {_quoted(b)}" for a, b, mark in export.graph.edges]
    return "\n".join([f"{export.kind} {{", *nodes, *edges, "}\n"])


def _quoted(node: Node) -> str:
    name = _SPELLING.write(node)
    return name if _BARE.fullmatch(name) else '"' + name.replace('"', '\\"') + '"'


def read(text: str) -> tuple[Graph, list[Node]]:
    parser = _Parser(text)
    try:
        nodes = parser.graph()
    except RecursionError:
        raise MGraphError("Its braces are nested too deeply.") from None
    marks: dict[tuple[Node, Node], str] = {}
    for a, b, mark in parser.edges:
        marks.setdefault((b, a), reverse(mark))
        if {marks.setdefault((a, b), mark), mark} in ({"<->", "-->"}, {"<->", "<--"}):
            raise MGraphError(
                f"{a!r} and {b!r} have both an arrow and <->, and a graph holds one edge for each "
                "pair. Draw their common cause as a latent node."
            )
    return as_stated(Graph(parser.edges, nodes), parser.kind), list(dict.fromkeys(parser.latent))


class _Parser:
    """Each method reads one rule of the grammar, and returns the nodes that it names."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.matches = list(_TOKEN.finditer(text))
        self.place = 0
        self.kind: str | None = None
        self.edges: list[Edge] = []
        self.latent: list[Node] = []

    def graph(self) -> list[str]:
        heading = [self._peek(ahead).lower() for ahead in range(4)]
        start = int(heading[0] == "strict")
        if heading[start] in (*KINDS, "graph", "digraph") and "{" in heading[start + 1 :][:2]:
            self.kind, self.place = heading[start], heading.index("{")
            nodes = self._operand()
            if self._peek():
                self._fail("the end of the file")
            return nodes
        # As in dagitty, bare statements stand for a DAG if there is an edge among them.
        if not any(match[0] in _MARKS for match in self.matches):
            self._fail("a start such as 'dag {'")
        return self._statements(until="")

    def _statements(self, until: str) -> list[str]:
        nodes = []
        while not self._take(until):
            if not (self._take(";") or self._take(",")):
                nodes += self._statement()
        return list(dict.fromkeys(nodes))

    def _statement(self) -> list[str]:
        if self._peek(1) == "=":  # A setting of the whole graph, such as its bounding box.
            self._setting()
            return []
        if self._take("graph"):
            self._attributes()
            return []
        nodes = sources = self._operand()
        is_chain = self._peek() in _MARKS
        while mark := _MARKS.get(self._peek()):
            self.place += 1
            targets = self._operand()
            self.edges += [Edge(source, target, mark) for source in sources for target in targets]
            nodes, sources = nodes + targets, targets
        if not self._attributes().isdisjoint(_LATENT) and not is_chain:
            self.latent += nodes
        return nodes

    def _operand(self) -> list[str]:
        if self._take("{"):
            return self._statements(until="}")
        return [_SPELLING.read(self._word())]

    def _attributes(self) -> set[str]:
        keys = set()
        while self._take("["):
            while not self._take("]"):
                if not (self._take(";") or self._take(",")):
                    keys.add(self._setting())
        return keys

    def _setting(self) -> str:
        key = self._word()
        if self._take("="):
            self._word()
        return key

    def _word(self) -> str:
        token = self._peek()
        if not re.fullmatch(r'(?s)".*"|-?[\w.]+', token):
            self._fail("a name")
        self.place += 1
        if token[0] != '"':
            return token
        word = re.sub(r"\\\n+", "", token[1:-1]).replace('\\"', '"')
        while self._take("+"):
            word += self._word()
        return word

    def _peek(self, ahead: int = 0) -> str:
        """A coming token; empty past the end."""
        place = self.place + ahead
        return self.matches[place][0] if place < len(self.matches) else ""

    def _take(self, token: str) -> bool:
        is_next = self._peek() == token
        self.place += is_next
        return is_next

    def _fail(self, wanted: str) -> NoReturn:
        if not self._peek():
            raise MGraphError(f"It ends too soon, before {wanted} or a closing bracket.")
        line = self.text.count("\n", 0, self.matches[self.place].start()) + 1
        raise MGraphError(f"Line {line} has {self._peek()!r} in the place of {wanted}.")
