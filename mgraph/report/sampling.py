"""What the methods paragraph and the assumptions say of a sampling design."""

from collections.abc import Iterator

from mgraph.report.wording import listed
from mgraph.result.result import Result

_TITLES = {"weights": "sampling weights", "strata": "strata", "clusters": "clusters"}


def design_methods(result: Result) -> Iterator[str]:
    options = result.options
    parts = [f"{title} ({options[role]})" for role, title in _TITLES.items() if role in options]
    if not parts:
        return
    yield (
        f"We allowed for the {listed(parts)}, with variances by linearisation (Binder, 1983)"
        + (
            ", and divided each edge's gain in score by its design effect (Lumley and Scott, 2015)."
            if options["search"] == "boss"
            else " and corrected tests of several parameters (Rao and Scott, 1984)."
        )
    )
    codes = ("design", "lone-cluster", "outside-domain", "within-clusters")
    yield from (note for note in result.notes if note.code in codes)
    if "imputer" in options:
        yield "The imputation models included the design."


def design_assumption(result: Result) -> str:
    options = result.options
    units = f"clusters in {options['clusters']}" if "clusters" in options else "rows"
    if "subject" in options and "clusters" not in options:
        units = f"subjects in {options['subject']}"
    elif result.lags and "clusters" not in options:
        units = "changes from one visit to the next"
    source = f"within the strata in {options['strata']}" if "strata" in options else ""
    weights = "Survey weights are not used."
    if "weights" in options:
        weights = f"The weights in {options['weights']} make the sample stand for the population."
    return f"The {units} are independent draws {source or 'from one population'}. {weights}"
