"""Labels whose words give their order: rating scales in English, and ranges of numbers."""

import itertools
import math
import re
from collections.abc import Callable, Collection

_SCALES = (
    "never|none of the time < almost never|hardly ever|very rarely < rarely|seldom|a little of the "
    "time < occasionally < sometimes|some of the time < about half the time < fairly often < often|"
    "frequently < very often|very frequently < usually|most of the time < almost always < always|"
    "all of the time|all the time",
    "never < yearly|annually|once a year < less than monthly < monthly|once a month < weekly|once "
    "a week < several times a week < daily|every day|once a day|daily or almost daily",
    "not at all < several days < more than half the days < nearly every day",
    "none|not at all < very little < a little|a little bit|slightly|little < several|some|somewhat "
    "< moderately|a moderate amount < quite a bit|quite a lot < a lot|much|very|most < very much|a "
    "great deal < extremely|completely|all",
    "terrible|very poor|very bad < poor|bad < fair|average < good < very good|vgood < excellent",
    "none < very low < low < medium|mid|middle|moderate|normal|intermediate < high < very high",
    "none|absent < minimal < mild < moderate < moderately severe < severe < very severe|extreme",
    "very small < small < medium < large < very large",
    "underweight < normal|normal weight < overweight < obese",
)
_POLES = (
    "disagree agree, dissatisfied satisfied, unsatisfied satisfied, unlikely likely, unhappy happy,"
    " unimportant important, disapprove approve, oppose support, oppose favor, oppose favour, worse"
    " better, difficult easy, negative positive, uncomfortable comfortable, dislike like"
)
_STRENGTHS = {
    **dict.fromkeys(["slightly", "a little", "mildly"], 1),
    **dict.fromkeys(["somewhat", "tend to", "fairly", "moderately", "rather"], 2),
    **dict.fromkeys(["mostly", "quite"], 2.5),
    "": 3,
    **dict.fromkeys(["very", "strongly", "much"], 4),
    **dict.fromkeys(["extremely", "completely", "totally", "very strongly"], 5),
}
_MIDDLES = ("neutral", "neither", "undecided", "about the same", "the same", "no change")

_AMOUNT = r"[$€£]?(\d+(?:\.\d+)?)(k?)"
_RANGE = re.compile(
    rf"(<=?|≤|under|below|less than|up to)? ?(>=?|≥|over|above|more(?: than)?)? ?{_AMOUNT}"
    rf"(?: ?(?:-|–|to) ?{_AMOUNT})?( years| hours| days| times|%)?"
    r"(?:( ?\+| (?:or|and) (?:more|over|older|above))|( (?:or|and) (?:less|fewer|under|younger)))?"
    r"( years| hours| days| times)?"
)


def _ranks() -> list[dict[str, float]]:
    """For each scale, the rank of each of its labels."""
    scales: list[dict[str, float]] = [
        {word: rank for rank, step in enumerate(scale.split(" < ")) for word in step.split("|")}
        for scale in _SCALES
    ]
    for low, high in map(str.split, _POLES.split(",")):
        ranks: dict[str, float] = dict.fromkeys(_MIDDLES, 0)
        ranks |= {
            f"neither {a} {nor} {b}": 0
            for a, b in ((low, high), (high, low))
            for nor in ("nor", "or")
        }
        ranks |= {
            f"not at all {high}": -5,
            f"not {high}": -3,
            f"not very {high}": -2,
            f"not too {high}": -2,
        }
        for adverb, strength in _STRENGTHS.items():
            for word, sign in (low, -1), (high, 1):
                ranks[f"{adverb} {word}".strip()] = ranks[f"{word} {adverb}".strip()] = (
                    sign * strength
                )
        scales.append(ranks)
    return scales


_RANKS = _ranks()


def in_order(labels: Collection[str]) -> list[str] | None:
    """The labels from lowest to highest, or None unless they are distinct steps of one scale."""
    words = {label: " ".join(label.casefold().replace("_", " ").split()) for label in labels}
    if len(words) < 2:
        return None
    scales: list[Callable[[str], float | None]] = [ranks.get for ranks in _RANKS]
    for rank_of in [*scales, _leading_code]:
        by_rank = {rank: label for label in words if (rank := rank_of(words[label])) is not None}
        if len(by_rank) == len(words):
            return [by_rank[rank] for rank in sorted(by_rank)]
    ranges = {bounds: label for label in words if (bounds := _bounds(words[label]))}
    ascending = sorted(ranges)
    if len(ranges) == len(words) and all(a[1] <= b[0] for a, b in itertools.pairwise(ascending)):
        return [ranges[bounds] for bounds in ascending]
    return None


def _leading_code(words: str) -> float | None:
    """The number of a step such as "1 - never" or "2". A step such as "1 - north" has none."""
    found = re.fullmatch(r"(\d\d?)(?: ?[-=.:)]? ?\(?([a-z][a-z ]*)\)?)?", words)
    if found and (not found[2] or any(found[2] in ranks for ranks in _RANKS)):
        return int(found[1])
    return None


def _bounds(words: str) -> tuple[float, float] | None:
    """The ends of a range such as "18-24", "under 18", "65+" or "none"."""
    if words == "none":
        return 0, 0
    if not (found := _RANGE.fullmatch(re.sub(r"(?<=\d),(?=\d{3})", "", words))):
        return None
    below, above, low, low_k, high, high_k, _, upward, downward, _ = found.groups()
    start = float(low) * (1000 if low_k else 1)
    stop = float(high) * (1000 if high_k else 1) if high else start
    if stop < start:
        return None
    return -math.inf if below or downward else start, math.inf if above or upward else stop
