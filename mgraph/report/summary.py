"""A result as plain text."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mgraph.report.wording import aligned, determinations, p_value, percent, printable, with_commas

if TYPE_CHECKING:
    from mgraph.result.result import Result

LONGEST_LIST = 20
_STRATEGIES = {
    "listwise": "list-wise deletion",
    "testwise": "test-wise deletion",
    "permc": "PermC",
    "drw": "DRW",
    "mvpc": "MVPC",
    "impute": "{m} imputations by {imputer}",
}
_BY_TESTS = "alpha {alpha:g}; colliders by {colliders}; test: {test}"
_SETTINGS = {
    "pc": _BY_TESTS,
    "fci": _BY_TESTS,
    "boss": "{score} score; {restarts} restarts",
}


def summarise(result: "Result") -> str:
    sections = [
        heading(result),
        _section("Edges", _edge_table(result), len(result.edges)) or ["Edges: none found"],
        _section(
            "Removed by the correction",
            [
                f"{row.source} --- {row.target}: p = {p_value(row.uncorrected_p_value)} with "
                f"deletion, {p_value(row.p_value)} corrected, "
                f"given {with_commas(row.given) or 'nothing'}"
                for row in result.removed.itertuples()
            ],
        ),
        _section("Causes of missingness", _causes(result), len(result.missingness_causes)),
        _section(
            "Required, but the data reject them", [f"{a} --> {b}" for a, b in result.disputed]
        ),
        _section("Derived columns", determinations(result.derived)),
        _section("Set aside", [f"{name}: {why}" for name, why in result.set_aside.items()]),
        _shortened("Untested pairs", [f"{a} and {b}" for a, b in result.untested], "untested"),
        _shortened("Conflicts", result.conflicts, "conflicts"),
        _section("Notes", result.notes),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def heading(result: "Result") -> list[str]:
    options, cells = result.options, result.rows * len(result.kinds)
    kinds = Counter(kind for name, kind in result.kinds.items() if name not in result.set_aside)
    counts = [f"{count} {kind}" for kind, count in kinds.most_common()]
    counts += [f"{len(result.set_aside)} set aside"] if result.set_aside else []
    strategy = ""
    if options["missing"] != "impute" or "imputer" in options:
        strategy = f" with {_STRATEGIES[options['missing']].format(**options)}"
    settings = _SETTINGS[options["search"]].format(**options)
    lines = [
        f"{result.rows:,} rows, {len(result.kinds)} columns ({', '.join(counts)}), "
        f"{percent(sum(result.missing_cells.values()) / cells)} of cells missing",
        f"{options['search'].upper()}{strategy}; {settings}",
    ]
    if result.partial:
        lines.append("PARTIAL: a limit cut the search short, so some edges may be false.")
    return lines


def _edge_table(result: "Result") -> list[str]:
    rows = [
        (f"{e.source} {e.mark} {e.target}", " +-"[e.sign], p_value(e.p_value), f"{e.n:,}",
         with_commas(e.given))
        for e in result.edges.itertuples()
    ]  # fmt: skip
    table: list[tuple[str, ...]] = [("", "sign", "p", "rows", "given"), *rows]
    if "stability" in result.edges:
        shares = result.edges[["stability", "mark_stability"]].map("{:.2f}".format).values
        table = [
            (row[0], *extra, *row[1:])
            for row, extra in zip(table, [("stability", "of mark"), *shares], strict=True)
        ]
    return aligned(table) if rows else []


def _causes(result: "Result") -> list[str]:
    rows = []
    for name, causes in result.missingness_causes.items():
        found = "set aside" if name in result.set_aside else with_commas(causes) or "none found"
        if name in result.gates:
            found += f" (never observed where {'; or '.join(result.gates[name])})"
        rows.append((str(name), percent(result.missing_cells[name] / result.rows).rjust(6), found))
    return aligned(rows)


def _section(title: str, lines: Sequence[str], count: int | None = None) -> list[str]:
    return [f"{title} ({count or len(lines)})", *(f"  {line}" for line in lines)] if lines else []


def _shortened(title: str, lines: Sequence[str], attribute: str) -> list[str]:
    rest = len(lines) - LONGEST_LIST
    more = [f"and {rest} more, in the result's `{attribute}`"] if rest > 0 else []
    return _section(title, [*lines[:LONGEST_LIST], *more], len(lines))
