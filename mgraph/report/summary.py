"""A result as plain text, which is what `print(result)` and the command line show.

The findings come first, and then the warnings. Conflicts and routine notes can run to dozens of
lines, so they are only counted unless the user asks for details.
"""

from collections import Counter
from collections.abc import Sequence

from mgraph._runtime.notes import Note
from mgraph.missingness.strategies.registry import STRATEGIES
from mgraph.report.cohorts import dropout_lines
from mgraph.report.wording import (
    aligned,
    counted,
    determinations,
    p_value,
    percent,
    printable,
    two_places,
    with_commas,
)
from mgraph.result.result import Result

LONGEST_LIST = 20
_BY_TESTS = "alpha {alpha:g}; colliders by {colliders}; test: {test}"
_SETTINGS = {
    "pc": _BY_TESTS,
    "fci": _BY_TESTS,
    "boss": "{score} score; up to {restarts} restarts",
}


def summarise(result: Result, details: bool = False) -> str:
    """Give the findings and then the warnings. The rest is listed only if `details` is set."""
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
        _section("Causes of missingness", _causes(result), len(result.missing_cells)),
        _section("Drop-out", dropout_lines(result)),
        _section(
            "Required, but the data reject them", [f"{a} --> {b}" for a, b in result.disputed]
        ),
        _section("Derived columns", determinations(result.derived)),
        _section("Set aside", [f"{name}: {why}" for name, why in result.set_aside.items()]),
        _shortened("Untested pairs", [f"{a} and {b}" for a, b in result.untested], "untested"),
        _section("Warnings", result.warnings),
    ]
    if details:
        sections += [_section("Conflicts", result.conflicts), _section("Notes", routine(result))]
    elif rest := routine_counts(result):
        sections.append([f"Not shown: {rest}. Use --details or summary(details=True) for those."])
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def routine(result: Result) -> list[Note]:
    """Return the notes that are not warnings."""
    return [note for note in result.notes if note.severity != "warning"]


def routine_counts(result: Result) -> str:
    """Count what is listed only on request, as in "2 orientation conflicts and 1 routine note"."""
    counts = {"orientation conflict": len(result.conflicts), "routine note": len(routine(result))}
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)


def heading(result: Result) -> list[str]:
    """Describe the table and the method, and say if the search was cut short."""
    options, cells = result.options, result.rows * len(result.kinds)
    kinds = Counter(kind for name, kind in result.kinds.items() if name not in result.set_aside)
    counts = [f"{count} {kind}" for kind, count in kinds.most_common()]
    counts += [f"{len(result.set_aside)} set aside"] if result.set_aside else []
    strategy = ""
    if options["missing"] != "impute" or "imputer" in options:
        strategy = f" with {STRATEGIES[options['missing']].title.format(**options)}"
    settings = _SETTINGS[options["search"]].format(**options)
    lines = [
        f"{result.rows:,} rows, {len(result.kinds)} columns ({', '.join(counts)}), "
        f"{percent(sum(result.missing_cells.values()) / cells)} of cells missing",
        f"{options['search'].upper()}{strategy}; {settings}",
    ]
    if result.partial:
        lines.append("PARTIAL: a limit cut the search short, so some edges may be false.")
    return lines


def _edge_table(result: Result) -> list[str]:
    rows = [
        (f"{e.source} {e.mark} {e.target}", " +-"[e.sign], two_places(e.strength),
         p_value(e.p_value), f"{e.n:,}", with_commas(e.given))
        for e in result.edges.itertuples()
    ]  # fmt: skip
    table: list[tuple[str, ...]] = [("", "sign", "strength", "p", "rows", "given"), *rows]
    if "stability" in result.edges:
        shares = result.edges[["stability", "mark_stability"]].map("{:.2f}".format).values
        table = [
            (row[0], *extra, *row[1:])
            for row, extra in zip(table, [("stability", "of mark"), *shares], strict=True)
        ]
    return aligned(table) if rows else []


def _causes(result: Result) -> list[str]:
    rows = []
    for name, causes in result.missingness_causes.items():
        if name not in result.missing_cells:  # Only drop-out takes its cells.
            continue
        found = "set aside" if name in result.set_aside else with_commas(causes) or "none found"
        if name in result.gates:
            found += f" (never observed where {'; or '.join(result.gates[name])})"
        rows.append((str(name), percent(result.missing_cells[name] / result.rows).rjust(6), found))
    return aligned(rows)


def _section(title: str, lines: Sequence[str], count: int | None = None) -> list[str]:
    return [f"{title} ({count or len(lines)})", *(f"  {line}" for line in lines)] if lines else []


def _shortened(title: str, lines: Sequence[str], attribute: str) -> list[str]:
    """Make a section of the first lines only, and name the attribute that holds them all."""
    rest = len(lines) - LONGEST_LIST
    more = [f"and {rest} more, in the result's `{attribute}`"] if rest > 0 else []
    return _section(title, [*lines[:LONGEST_LIST], *more], len(lines))
