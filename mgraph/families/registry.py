"""The families. A column gets the first one that suits it."""

from collections.abc import Sequence

from mgraph.families.gaussian import Gaussian
from mgraph.families.logit import Logit
from mgraph.families.protocol import Family
from mgraph.families.table import Table
from mgraph.families.terms import Term
from mgraph.table.scale import Scale

FAMILIES: list[type[Family]] = [Table, Gaussian, Logit]


def family_for(child: int, scale: Scale, terms: Sequence[Term], is_tabular: bool = False) -> Family:
    return next(one for one in FAMILIES if one.suits(scale, is_tabular))(child, scale, terms)
