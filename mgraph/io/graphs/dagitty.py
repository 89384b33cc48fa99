"""The language of dagitty (Textor and others, 2016), in which a circle mark is written @.

dag {
u [latent,pos="0.2,1.5"]
x <- u -> { y z }
}
"""

import re
from typing import NoReturn

from mgraph._runtime.errors import MGraphError
from mgraph.graph.graph import Edge, Graph, Node, reverse
from mgraph.io.graphs.contents import Contents, graph_attributes
from mgraph.io.graphs.export import KINDS, Export
from mgraph.io.graphs.spelling import Spelling

_MARKS = {"->": "-->", "--": "---", "<->": "<->", "@->": "o->", "@-@": "o-o", "--@": "--o"}
_SYMBOLS = {mark: symbol for symbol, mark in _MARKS.items()}
_MARKS |= {reverse(symbol): reverse(mark) for symbol, mark in _MARKS.items()}
#: The attributes that give a node each role.
_ROLES = {
    "latent": ("latent", "l", "unobserved", "u"),
    "selected": ("selected", "s"),
    "adjusted": ("adjusted", "a"),
}
MOST_EDGES = 200_000
"""Groups in braces multiply, so a short file could otherwise stand for billions of edges."""

# A last backslash would escape the closing quote, and dagitty keeps two names for itself.
_SPELLING = Spelling(r"\\\Z|^(?=(?:graph|node)\Z).")
_BARE = re.compile(r"[0-9A-Za-z_.]+")
_QUOTED = r'"(?:\\"|[^"])*+"'
# An unclosed quote takes the rest of the text, so that the text is scanned only once.
_TOKEN = re.compile(rf"{_QUOTED}?|<->|@->|<-@|@-@|--@|@--|->|<-|--|-?[\w.]+|\S")
_WORD = re.compile(rf"{_QUOTED}|-?[\w.]+")


def write(export: Export) -> str:
    lines = [f'{name}="{value}"' for name, value in graph_attributes(export.graph).items()]
    for node in export.graph.nodes:
        roles = ",".join(export.roles(node))
        lines.append(f"{_quoted(node)} [{roles}]" if roles else _quoted(node))
    lines += [f"{_quoted(a)} {_SYMBOLS[mark]} {_quoted(b)}" for a, b, mark in export.graph.edges]
    return "\n".join([f"{export.kind} {{", *lines, "}\n"])


def _quoted(node: Node) -> str:
    name = _SPELLING.write(node)
    return name if _BARE.fullmatch(name) else '"' + name.replace('"', '\\"') + '"'


def read(text: str) -> Contents:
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
    return Contents(Graph(parser.edges, nodes), parser.roles, parser.attributes)


class _Parser:
    """Each method reads one rule of the grammar, and returns the nodes that it names."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.matches = list(_TOKEN.finditer(text))
        self.place = 0
        self.attributes: dict[str, str] = {}
        self.edges: list[Edge] = []
        self.roles: dict[str, list[Node]] = {role: [] for role in _ROLES}

    def graph(self) -> list[str]:
        heading = [self._peek(ahead).lower() for ahead in range(4)]
        start = int(heading[0] == "strict")
        if heading[start] in (*KINDS, "graph", "digraph") and "{" in heading[start + 1 :][:2]:
            self.attributes["kind"], self.place = heading[start], heading.index("{")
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
            self.attributes |= self._setting()
            return []
        if self._take("graph"):
            self.attributes |= self._attributes()
            return []
        sources = self._operand()
        nodes, is_chain = list(sources), self._peek() in _MARKS
        while mark := _MARKS.get(self._peek()):
            self.place += 1
            targets = self._operand()
            if len(self.edges) + len(sources) * len(targets) > MOST_EDGES:
                raise MGraphError(f"It has more than {MOST_EDGES:,} edges, which is the limit.")
            self.edges += [Edge(source, target, mark) for source in sources for target in targets]
            nodes += targets
            sources = targets
        attributes = self._attributes()
        for role, words in _ROLES.items():
            # After an edge, attributes belong to the edge.
            if not is_chain and any(word in attributes for word in words):
                self.roles[role] += nodes
        return nodes

    def _operand(self) -> list[str]:
        if self._take("{"):
            return self._statements(until="}")
        return [_SPELLING.read(self._word())]

    def _attributes(self) -> dict[str, str]:
        attributes: dict[str, str] = {}
        while self._take("["):
            while not self._take("]"):
                if not (self._take(";") or self._take(",")):
                    attributes |= self._setting()
        return attributes

    def _setting(self) -> dict[str, str]:
        return {self._word(): self._word() if self._take("=") else ""}

    def _word(self) -> str:
        token = self._peek()
        if not _WORD.fullmatch(token):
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
        raise MGraphError(f"Line {line} has {self._peek()[:40]!r} in the place of {wanted}.")
