"""Why two columns have their edge, or have none, in plain sentences.

Every sentence rests on something that the result holds. Where it holds nothing, as for a result in
an old format, the sentences say so.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from mgraph._runtime.errors import MGraphError, Name, check_known
from mgraph.graph.graph import reverse
from mgraph.report.marks import meanings
from mgraph.report.rules import by_rule
from mgraph.report.wording import counted, listed, p_equals, percent, printable
from mgraph.result.reasons import MOST_GAPS, GapTest
from mgraph.result.result import MARK_COLUMNS, Result

LEVEL = 0.01
"""The default search has no level. Its tests are put into words at this one."""
MOST_CONFLICTS = 3
_OLD = "This result was saved by an earlier release, which did not keep"


class Explainer:
    """Explains the pairs of one result. It builds its look-ups once, as a report asks of many."""

    def __init__(self, result: Result) -> None:
        self.result, self.reasons, self.knowledge = result, result.reasons, result.knowledge
        self.search, self.alpha = result.options["search"], result.options.get("alpha", LEVEL)

    def lines(self, a: Name, b: Name) -> list[str]:
        """The finding, and then a line for each kind of evidence."""
        check_known("column", [a, b], self.result.kinds)
        if a == b:
            raise MGraphError(f"Give two different columns, not {a!r} twice.")
        pair = frozenset((a, b))
        if edge := self._edges.get(pair):
            lines = [self._finding(edge), *self._edge_evidence(edge), *self._direction(edge)]
            a, b = edge["source"], edge["target"]
        else:
            a, b = sorted(pair, key=str)
            lines = [f"{a} and {b} have no edge.", *self._gap_evidence(a, b)]
        lines += [*self._conflicts(a, b), *self._resamples(a, b, edge["mark"] if edge else None)]
        if self.result.partial:
            lines.append("A limit cut the search short, so this may change in a full search.")
        return [printable(line) for line in lines]

    @cached_property
    def _edges(self) -> dict[frozenset[Name], dict[str, Any]]:
        return _by_pair(self.result.edges)

    @cached_property
    def _stability(self) -> dict[frozenset[Name], dict[str, Any]]:
        return _by_pair(self.result.stability)

    @cached_property
    def _marks(self) -> dict[tuple[Name, Name], tuple[str, list[Name]]]:
        marks = self.reasons.marks if self.reasons else []
        return {(a, b): (rule, by) for a, b, rule, by in marks}

    @cached_property
    def _doubtful(self) -> list[list[Name]]:
        notes = [note for note in self.result.notes if note.code == "doubtful-arrows"]
        return [arrow for note in notes for arrow in note.figures.get("arrows", ())]

    def _finding(self, edge: dict[str, Any]) -> str:
        a, b, mark = edge["source"], edge["target"], edge["mark"]
        meaning = meanings({mark}, self.search == "fci")[mark].full
        named = re.sub(r"\b[AB]\b", lambda end: str(a if end[0] == "A" else b), meaning)
        return f"The graph has {a} {mark} {b}. {named}"

    def _edge_evidence(self, edge: dict[str, Any]) -> Iterator[str]:
        a, b, p = edge["source"], edge["target"], edge["p_value"]
        if (a, b) in self.knowledge.required:
            is_disputed = (a, b) in self.result.disputed
            yield f"The knowledge requires this arrow{', but the data reject it' * is_disputed}."
        elif derivation := self._derivation(a, b) or self._derivation(b, a):
            yield derivation
        elif self.search == "boss":
            yield "The graph that scored best joins them."
        elif p == p:
            yield f"No set of columns that was tried made them independent at level {self.alpha:g}."
        if p != p:
            yield "No test could judge this edge."
            return
        found = f"{_given(edge['given'])}: {p_equals(p)} on {counted(edge['n'], 'row')}"
        sentence = "Tested " if self.search == "boss" else "The test that came closest was "
        yield f"{sentence}{found}. {self._size(edge)}".rstrip()

    def _size(self, edge: dict[str, Any]) -> str:
        way = {1: "positive", -1: "negative"}.get(edge["sign"])
        if (strength := edge["strength"]) == strength:
            size = f"a strength of {strength:.2f}"
            return f"The dependence {f'is {way}, with' if way else 'has'} {size}."
        lacking = "" if self.reasons else f"{_OLD} strengths."
        return f"The dependence is {way}. {lacking}" if way else lacking

    def _derivation(self, source: Name, column: Name) -> str | None:
        sets = [own for own in self.result.derived.get(column, ()) if source in own]
        return f"{column} is determined by {listed(sets[0])}." if sets else None

    def _direction(self, edge: dict[str, Any]) -> Iterator[str]:
        a, b, mark = edge["source"], edge["target"], edge["mark"]
        if (a, b) in self.knowledge.required:
            return
        if self.result.lags and b in self.result.time_tiers["Outcomes"] and a in self.result.lags:
            yield f"The direction comes from time: {b} follows the visits."
        elif not self.reasons:
            if objection := self.knowledge.objection(b, a):
                yield f"The knowledge rules out {b} --> {a}: {objection}."
            else:
                yield f"{_OLD} the reasons for marks."
        elif mark == "o-o":
            yield "No collider, knowledge or other mark settles either end."
        elif self.search == "fci":
            said = [self._end(a, b, mark[2]), self._end(b, a, mark[0])]
            yield from dict.fromkeys(said)
        elif mark == "-->":
            yield self._end(a, b, ">")
        elif best := next((one for one in ([a, b], [b, a]) if one in self._doubtful), None):
            yield (
                f"The best graph has {best[0]} --> {best[1]}, but one that scores almost as well "
                "reverses it, so no arrow is claimed."
            )
        else:
            yield "No collider, knowledge or other arrow settles the direction."

    def _end(self, far: Name, near: Name, symbol: str) -> str:
        """Why the edge has this mark at `near`."""
        if symbol == "o":
            return f"The circle at {near} is left because no rule settles that end."
        rule, by = self._marks.get((far, near), ("", []))
        what = "The arrow" if self.search != "fci" else f"The arrowhead at {near}"
        what = f"The tail at {near}" if symbol == "-" else what
        if rule == "its reverse is forbidden":
            return f"{what} comes from {self._prior_order(far, near)}."
        if rule == "a collider" and by:
            return f"{what} is part of a collider: {self._collider(far, near, by[0])}."
        return by_rule(rule, what, far, near, by, symbol == "-")

    def _prior_order(self, cause: Name, effect: Name) -> str:
        if objection := self.knowledge.objection(effect, cause):
            return f"the knowledge: {objection}"
        lags = self.result.lags
        if lags and lags.get(cause, 1) > lags.get(effect, 1):
            return f"time: {cause} is measured before {effect}"
        return f"the knowledge, which rules out {effect} --> {cause}"

    def _collider(self, a: Name, middle: Name, other: Name) -> str:
        both = f"{a} and {other} both have an edge with {middle}, and none with each other"
        if self.search == "boss":
            return f"{both}, and the best graph points both edges at {middle}"
        test = self._gap_test(a, other)
        if test and test.p_value >= self.alpha and middle not in test.given:
            return (
                f"{both}. They are independent {_given(test.given)} ({p_equals(test.p_value)}), "
                f"without allowing for {middle}"
            )
        return f"{both}, and the sets that were believed to separate them lack {middle}"

    def _gap_test(self, a: Name, b: Name) -> GapTest | None:
        return self.reasons.gaps.between(a, b) if self.reasons else None

    def _gap_evidence(self, a: Name, b: Name) -> Iterator[str]:
        result, pair = self.result, {a, b}
        if unsought := self._why_unsought(a, b):
            yield f"{unsought} The lack of an edge says nothing about them."
            return
        for x, y, p in self.reasons.weak if self.reasons else ():
            if {x, y} == pair:
                yield (
                    "The search joined them, but visits of one subject are not independent. "
                    f"Allowing for that gives {p_equals(p)}, which is too weak for an edge."
                )
                return
        objections = [self.knowledge.objection(a, b), self.knowledge.objection(b, a)]
        if is_barred := all(objections):
            yield f"The knowledge rules one out: {listed(dict.fromkeys(objections))}."
        if removed := _by_pair(result.removed).get(frozenset(pair)):
            yield (
                f"They looked dependent on the rows that deletion leaves "
                f"({p_equals(removed['uncorrected_p_value'])}). The test that corrects for why "
                f"values are missing found no dependence {_given(removed['given'])}: "
                f"{p_equals(removed['p_value'])} on {counted(removed['n'], 'row')}."
            )
        elif test := self._gap_test(a, b):
            yield from self._tested_gap(a, b, test, is_barred)
        elif not is_barred:
            yield self._gap_without_test(a, b)
        if (a, b) in result.unconfirmed or (b, a) in result.unconfirmed:
            yield "Too few rows are complete to confirm this gap."

    def _why_unsought(self, a: Name, b: Name) -> str | None:
        result = self.result
        for name in (a, b):
            if name in result.set_aside:
                return f"{name} was set aside ({result.set_aside[name]}), so it was not searched."
        if (a, b) in result.untested or (b, a) in result.untested:
            gates = [
                f" {name} is never observed where {'; or '.join(result.gates[name])}."
                for name in (a, b)
                if name in result.gates
            ]
            return f"No test could judge this pair.{''.join(gates)}"
        if any(result.lags.get(x) and result.lags.get(y) != 0 for x, y in ((a, b), (b, a))):
            return "No edge was sought, since an earlier visit is only searched as a cause."
        return None

    def _tested_gap(self, a: Name, b: Name, test: GapTest, is_barred: bool) -> Iterator[str]:
        found = f"{p_equals(test.p_value)} on {counted(test.n, 'row')}"
        given, is_apart = _given(test.given), test.p_value >= self.alpha
        if self.search == "boss":
            parents = " (the parents of either)," * bool(test.given) or ","
            verdict = "no" if is_apart else "some"
            yield (
                f"The graph that scored best does not join them. Tested afterwards {given}{parents}"
                f" they show {verdict} dependence: {found}."
            )
        elif is_apart:
            yield f"They are independent at level {self.alpha:g} {given}: {found}."
        else:
            yield f"No test made them independent. The closest was {given}: {found}."
        if is_apart:
            yield "A dependence too weak for these rows to show is still possible."
        elif not is_barred:
            is_incomplete = a in self.result.missing_cells or b in self.result.missing_cells
            causes = "chance, as many pairs were tested"
            causes += ", from leaving out the rows that lack one of them" * is_incomplete
            yield (
                "The search asks for strong evidence before it adds an edge. This dependence may "
                f"come from {causes}, or from an edge that it missed."
            )

    def _gap_without_test(self, a: Name, b: Name) -> str:
        if self.search != "boss":
            text = f"A test found them independent at level {self.alpha:g}."
            if not self.reasons:
                return f"{text} {_OLD} the tests of gaps."
            if len(self.reasons.gaps.rows) < MOST_GAPS:  # Every test was kept, so none was made.
                return "No edge was allowed between them, so they were not tested."
            return f"{text} A result keeps the tests of {MOST_GAPS:,} gaps, and not this one."
        derived = self.result.derived
        text = "The graph that scored best does not join them."
        for name in (a, b):
            if name in derived and self.reasons:
                return (
                    f"{text} {name} is determined by {listed(derived[name][0])}, and a column that "
                    "is computed only takes an edge in place of its parts."
                )
        lacking = "The result holds no test of this pair."
        return f"{text} {lacking if self.reasons else f'{_OLD} the tests of gaps.'}"

    def _conflicts(self, a: Name, b: Name) -> list[str]:
        """The orientations that lost, and that name this edge before they give their reason."""
        if not (near := [one for one in self.result.conflicts if str(a) in one and str(b) in one]):
            return []
        x, y = re.escape(str(a)), re.escape(str(b))
        edge = re.compile(rf"(^| )({x} [<o-]-[>o-] {y}|{y} [<o-]-[>o-] {x})( |$)")
        own = [one for one in near if edge.search(one.partition(" was not applied")[0])]
        return [f"A conflict: {one}." for one in own[:MOST_CONFLICTS]]

    def _resamples(self, a: Name, b: Name, mark: str | None) -> Iterator[str]:
        if self.result.stability is None:
            return
        row = self._stability.get(frozenset((a, b)), {})
        count = counted(self.result.options["resamples"], "resample")
        text = f"They had an edge in {percent(row.get('adjacency') or 0, 0)} of {count}"
        shares = {
            one if row["source"] == a else reverse(one): row[one]
            for one in MARK_COLUMNS
            if row.get(one)
        }
        commonest = sorted(shares, key=lambda one: (one != mark, -shares[one]))
        marks = [f"{a} {one} {b} in {percent(shares[one], 0)}" for one in commonest]
        yield f"{text}: {listed(marks)}." if marks else f"{text}."


def _by_pair(table: Any) -> dict[frozenset[Name], dict[str, Any]]:
    return {frozenset((row["source"], row["target"])): row for row in table.to_dict("records")}


def _given(columns: Sequence[Name]) -> str:
    return f"given {listed(columns) if len(columns) else 'no other column'}"
