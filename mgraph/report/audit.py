"""An audit in words. The text and the HTML are two renderings of the same sections."""

import html
import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgraph._runtime.errors import Name
from mgraph.report.summary import LONGEST_LIST
from mgraph.report.wording import aligned, determinations, p_value, percent, printable, with_commas
from mgraph.result.audit import Audit

LEVEL = 0.05
SHOWN_PATTERNS = 8
NAMES_IN_A_PATTERN = 8
_WRAPPER = textwrap.TextWrapper(
    98, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
)
_STYLE = (
    ".mgraph-audit td, .mgraph-audit th {text-align: left; vertical-align: top; "
    "padding: .15em 1.2em .15em 0} .mgraph-audit h4 {margin: 1.4em 0 .4em} "
    ".mgraph-audit p {margin: .3em 0}"
)


class Section(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]] = ()
    head: Sequence[str] = ()
    #: Sentences, which stand below any table.
    remarks: Sequence[str] = ()


def as_text(audit: Audit) -> str:
    blocks = [_heading(audit)]
    for title, rows, head, remarks in _sections(audit):
        table = [[printable(cell) for cell in row] for row in ([head, *rows] if head else rows)]
        lines = aligned(table)
        for remark in remarks:
            lines += _WRAPPER.wrap(printable(remark))
        blocks.append("\n  ".join([title, *lines]))
    return "\n\n".join(blocks)


def as_html(audit: Audit) -> str:
    def tagged(tag: str, texts: Iterable[str]) -> str:
        # Each $ gets an element of its own, or a notebook would typeset "$x$" as mathematics.
        safe = (html.escape(printable(text)).replace("$", "<span>$</span>") for text in texts)
        return "".join(f"<{tag}>{text}</{tag}>" for text in safe)

    parts = [f"<style>{_STYLE}</style>", tagged("p", [_heading(audit)])]
    for title, rows, head, remarks in _sections(audit):
        lines = [tagged("th", head), *(tagged("td", row) for row in rows)]
        table = "".join(f"<tr>{line}</tr>" for line in lines if line)
        parts += [tagged("h4", [title]), table and f"<table>{table}</table>", tagged("p", remarks)]
    body = "\n".join(filter(None, parts))
    return f'<div class="mgraph-audit tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def as_page(audit: Audit) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>Audit</title>\n'
        '<body style="font: 15px/1.4 system-ui, sans-serif; max-width: 72em; margin: 2em auto">\n'
        f"<h1>Audit</h1>\n{as_html(audit)}\n</body>\n</html>"
    )


def _heading(audit: Audit) -> str:
    columns = audit.columns
    kinds = Counter(columns["kind"].mask(columns["set_aside"] != "", "set aside"))
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    return (
        f"{audit.rows:,} rows, {len(columns)} columns ({counts}), "
        f"{percent(columns['share'].mean())} of cells missing"
    )


def _sections(audit: Audit) -> list[Section]:
    findings = [
        _missing_codes(audit),
        _shared_codes(audit),
        _outliers(audit),
        _skip_logic(audit),
        _capped("Derived columns", determinations(audit.derived), "derived"),
        _capped(
            "Duplicate columns",
            [f"{a} is a one-to-one recoding of {b}" for a, b in audit.duplicates.items()],
            "duplicates",
        ),
        _never_together(audit),
    ]
    sections = [_columns(audit)]
    if audit.columns["missing"].any():
        sections += [_patterns(audit), _mcar(audit)]
    sections += [section for section in findings if section.remarks]
    if clear := [section.title.lower() for section in findings if not section.remarks]:
        sections.append(Section("Looked for", remarks=[f"No {'; no '.join(clear)}."]))
    return sections + [Section("Notes", remarks=audit.notes)] * bool(audit.notes)


def _columns(audit: Audit) -> Section:
    rows = []
    for row in audit.columns.itertuples():
        if row.set_aside:
            remark = f"(set aside: {row.set_aside})"
        elif row.column in audit.missingness_causes:
            remark = with_commas(audit.missingness_causes[row.column]) or "none found"
        else:
            remark = "(too few cells to tell)" if row.missing else ""
        missing = f"{percent(row.share):>7}" if row.missing else ""
        kind = row.kind if row.distinct > 1 else ""
        rows.append((str(row.column), kind, f"{row.distinct:>8,}", missing, remark))
    return Section("Columns", rows, ("", "kind", "distinct", "missing", "causes of missingness"))


def _patterns(audit: Audit) -> Section:
    shown = list(audit.patterns.head(SHOWN_PATTERNS).itertuples(index=False, name=None))
    # What all of them lack is said once, so that their differences show.
    always = [name for name in shown[0][0] if all(name in missing for missing, _, _ in shown)]
    always = always if len(shown) > 1 else []
    rows = []
    for missing, count, share in shown:
        names = _first_few([name for name in missing if name not in always])
        names = names or ("nothing else" if always else "nothing")
        rows.append((f"{count:>7,}", f"{percent(share):>6}", names))
    remarks = [f"Each of these also lacks {with_commas(always)}."] if always else []
    if rest := audit.rows - sum(count for _, count, _ in shown):
        remarks.append(f"Other patterns hold {rest:,} rows.")
    return Section("Commonest patterns", rows, ("   rows", " share", "missing"), remarks)


def _mcar(audit: Audit) -> Section:
    test = audit.mcar
    if math.isnan(test.p_value):
        return Section("Little's MCAR test: not made", remarks=test.notes)
    verdict = "Values are not missing completely at random."
    if test.p_value >= LEVEL:
        verdict = "The patterns' means do not differ. That does not prove MCAR."
    numbers = f"chi-square {test.statistic:,.1f} on {test.df:,} degrees of freedom"
    p = p_value(test.p_value)
    lines = [f"p {p if p[0] == '<' else '= ' + p}; {numbers}; {test.patterns:,} patterns", verdict]
    return Section("Little's MCAR test", remarks=[*lines, *test.notes])


def _missing_codes(audit: Audit) -> Section:
    rows = [
        (str(row.column), repr(row.code), f"{row.rows:>6,}", row.reason, row.option)
        for row in audit.missing_codes.itertuples()
    ]
    remark = "The values alone cannot settle all of these. Check each against the codebook."
    head = ("", "code", "  rows", "why", "to declare it")
    return Section("Likely missing codes", rows, head, [remark] if rows else [])


def _shared_codes(audit: Audit) -> Section:
    lines = [
        (f"{code!r} is on the same {rows:,} rows of {with_commas(names)}",)
        for names, code, rows, _ in audit.shared_codes.itertuples(index=False, name=None)
    ]
    remark = 'Each was read as "not asked", which is missing.'
    return Section("Shared codes", lines, remarks=[remark] if lines else [])


def _outliers(audit: Audit) -> Section:
    lines = [
        f"{cell.column} is {cell.value:g} in data row {cell.row}: {cell.reason}"
        for cell in audit.outliers.itertuples()
    ]
    return _capped("Outlying cells", lines, "outliers")


def _skip_logic(audit: Audit) -> Section:
    skipped = defaultdict(list)
    for row in audit.gates.itertuples():
        skipped[row.condition].append(row.column)
    lines = [
        f"Where {condition}, never {with_commas(names)}" for condition, names in skipped.items()
    ]
    return _capped("Skip logic", sorted(lines), "gates", most=len(lines))


def _never_together(audit: Audit) -> Section:
    # Each pair is listed under the column that is in more of them, which keeps the list short.
    count = Counter(name for pair in audit.never_together for name in pair)
    partners = defaultdict(list)
    for pair in audit.never_together:
        first, second = sorted(pair, key=lambda name: -count[name])
        partners[first].append(second)
    lines = [f"{name} with {with_commas(others)}" for name, others in partners.items()]
    return _capped("Pairs never seen together", lines, "never_together")


def _capped(title: str, lines: list[str], attribute: str, most: int = 2 * LONGEST_LIST) -> Section:
    more = [f"There are more in the audit's `{attribute}`."] if len(lines) > most else []
    return Section(title, remarks=[*lines[:most], *more])


def _first_few(names: Sequence[Name]) -> str:
    rest = len(names) - NAMES_IN_A_PATTERN
    return (
        f"{with_commas(names[:NAMES_IN_A_PATTERN])} and {rest} more"
        if rest > 1
        else with_commas(names)
    )
