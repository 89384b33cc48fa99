"""What a result assumes, and what it left open, in the words of the HTML report.

The assumptions follow from the search, the test and the strategy that were used. The caveats list
the pairs and columns about which the graph says less than it seems to.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mgraph.missingness.strategies.registry import STRATEGIES
from mgraph.report.methods import incomplete_columns
from mgraph.report.sampling import design_assumption
from mgraph.report.wording import determinations, listed
from mgraph.result.result import Result

_NONPARAMETRIC = {"gsq", "chisq", "multinomial", "oracle"}
_KERNEL_TESTS = {"rcot", "kci"}
_INDICATORS_CAUSE_NOTHING = (
    "Being missing causes no variable and no other missingness, and an independence among the "
    "observed rows holds among the hidden ones too."
)
_NO_SELF_MASKING = "No variable causes its own missingness. The data cannot test this."


class Caveat(NamedTuple):
    title: str
    explanation: str
    items: list[str]


def assumptions(result: Result) -> Iterator[str]:
    options = result.options
    yield design_assumption(result)
    yield "There are no feedback loops, and the variables are measured without error."
    yield "Faithfulness: every independence comes from the graph, not from effects that cancel."
    if options["search"] == "fci":
        yield "Hidden common causes and selection are allowed for."
    else:
        yield "No hidden variable causes two of the columns, and nothing selects the rows by them."
    model = options.get("test") or options["score"]
    if model in _KERNEL_TESTS:
        yield "Relations between numbers are smooth."
    elif "ranks and curves" in model or model == "Gaussian copula":
        yield (
            "Effects on a number, or on its rank, are smooth and add up. A dependence through an "
            "interaction or the spread alone can be missed, or leave a false edge."
        )
    elif "score" in options and model not in _NONPARAMETRIC:  # It was saved before version 0.3.
        yield "Relations between numbers are roughly linear, or monotone where ranks were scored."
    elif "fisherz" in model or model == "mixed":
        yield "Relations between numbers are roughly linear. One that is U-shaped can be missed."
    elif model not in _NONPARAMETRIC:
        yield f"The test “{model}” is valid for these data."
    if result.knowledge.names:
        yield "The background knowledge is right."
    if not incomplete_columns(result):
        return
    only_deletes = STRATEGIES[options["missing"]].only_deletes
    if options["search"] == "fci" and not only_deletes:
        yield "No hidden variable causes missingness."
    if options["missing"] == "impute":
        yield from (note for note in result.notes if note.code == "imputer-assumptions")
    elif not only_deletes:
        yield from (_INDICATORS_CAUSE_NOTHING, _NO_SELF_MASKING)
    elif options["search"] == "fci":
        yield "No missingness causes another. The marks describe the complete rows."
    else:
        yield (
            "Deleting rows makes no false edge. That fails where missingness is a common effect of "
            "two variables, or descends from one."
        )


def caveats(result: Result) -> list[Caveat]:
    """List every kind of caveat, even an empty one, so that a report can say there is none."""
    found = [
        Caveat(
            "Untested pairs",
            "No test could judge them. The graph shows no edge, but they may still be dependent.",
            [f"{a} and {b}" for a, b in result.untested],
        ),
        Caveat(
            "Conflicts",
            "These lost to stronger evidence or to the knowledge, and are not in the graph.",
            result.conflicts,
        ),
        Caveat(
            "Columns set aside",
            "They took no part in the search, so their having no edge means nothing.",
            [f"{name}: {why}" for name, why in result.set_aside.items()],
        ),
        Caveat(
            "Derived columns",
            "Other columns determine them. That relation is arithmetic, and no finding.",
            determinations(result.derived, listed),
        ),
    ]
    if result.options["search"] == "fci":
        explanation = "Test-wise deletion found them, but too few rows are complete to check."
        pairs = [f"{a} and {b}" for a, b in result.unconfirmed]
        found.insert(1, Caveat("Unconfirmed gaps", explanation, pairs))
    if result.knowledge.required:
        explanation = "The knowledge requires them, so they stay, but the data reject them."
        found.append(
            Caveat("Disputed edges", explanation, [f"{a} → {b}" for a, b in result.disputed])
        )
    return found
