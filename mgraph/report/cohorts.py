"""What the summary and the methods paragraph say of repeated visits and of drop-out."""

from collections.abc import Iterator

from mgraph.report.wording import counted, with_commas
from mgraph.result.result import Result


def dropout_lines(result: Result) -> list[str]:
    """A line for each wave. A long table has one rule for all its visits, and so one line."""
    lines = []
    for wave in result.dropout[-1:] if result.lags else result.dropout:
        where, who = (
            ("after a visit", "visits") if result.lags else (f"at {wave.columns[0]}", "present")
        )
        line = f"{wave.left:,} left {where}, of {wave.at_risk:,} {who}; causes: "
        line += with_commas(wave.causes) or "none found"
        lines.append(
            line + f" (nobody goes on where {'; or '.join(wave.gates)})" * bool(wave.gates)
        )
    return lines


def cohort_methods(result: Result) -> Iterator[str]:
    options, codes = result.options, {note.code for note in result.notes}
    if result.lags:
        whose = f"of subjects ({options['subject']})" if "subject" in options else "of one series"
        yield (
            f"The rows were visits {whose} in order of {options['time']}. We related each visit "
            f"to {counted(options['lags'], 'earlier visit')}, with time as the tiers, given a "
            "trend in time, and with the same relations at every visit."
        )
        yield from (note for note in result.notes if note.code == "visits")
    if "levels-removed" in codes:
        yield (
            "We conditioned on each subject's lasting levels (Hamaker et al., 2015), drawn from a "
            "model with correlated random intercepts given the first visit (Wooldridge, 2005), and "
            "kept an edge only if its evidence held when divided by its design effect."
        )
    if result.dropout:
        yield (
            "We modelled drop-out as a chain of missingness indicators, and sought its causes "
            "among those still present (Robins et al., 1995)."
        )
