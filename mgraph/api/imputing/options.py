"""The options for single columns, checked for their shape and their names."""

import math
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from mgraph._runtime.errors import (
    MGraphError,
    Name,
    as_list,
    check_between,
    check_known,
    check_mapping,
    check_whole,
    is_auto,
)
from mgraph.imputation.formulas import names_in
from mgraph.imputation.registry import Named, get_imputer, resolve
from mgraph.table.column import KINDS
from mgraph.table.intake import as_name


@dataclass(frozen=True)
class ChainOptions:
    #: One method for all the columns that it suits, or a method for some columns and kinds.
    method: str | dict[Name, Any]
    #: The columns whose method is empty.
    skipped: list[Name]
    predictors: dict[Name, list[Name]]
    formulas: dict[Name, Any]
    bounds: dict[Name, tuple[float, float]]
    delta: dict[Name, float]
    maxit: int | None

    @classmethod
    def of(
        cls,
        columns: Collection[Name],
        method: Any,
        predictors: Any,
        formulas: Any,
        bounds: Any,
        delta: Any,
        maxit: int | None,
    ) -> "ChainOptions":
        def by_column(option: str, given: Any, others: Collection[str] = ()) -> dict[Name, Any]:
            given = given.to_dict() if isinstance(given, pd.Series) else given
            check_mapping(option, given)
            named = {as_name(key): value for key, value in (given or {}).items()}
            check_known(f"column in `{option}`:", named, dict.fromkeys([*columns, *others]))
            return named

        if maxit is not None:
            check_whole("maxit", maxit, 1)
        formulas, skipped = by_column("formulas", formulas), []
        if not isinstance(method, str):
            method = by_column("method", method, KINDS)
            for name, choice in list(method.items()):
                if choice == "" and name in columns:
                    skipped.append(name)
                    del method[name]
                elif isinstance(choice, str) and choice.startswith("~") and name not in formulas:
                    formulas[name] = method.pop(name)
        predictors = {
            name: [*map(as_name, as_list(listed))]
            for name, listed in by_column("predictors", _as_lists(predictors, columns)).items()
        }
        for listed in predictors.values():
            check_known("column in `predictors`:", listed, dict.fromkeys(columns))
        bounds = {name: _as_bounds(name, b) for name, b in by_column("bounds", bounds).items()}
        delta = by_column("delta", delta)
        for name, shift in delta.items():
            check_between(f"The delta of {name!r}", shift, -math.inf, math.inf)
        options = cls(method, skipped, predictors, formulas, bounds, delta, maxit)
        for name in formulas:
            if name in (*options.adjusted, *skipped):
                raise MGraphError(
                    f"{name!r} is computed by its formula, so it takes no method, bounds or delta. "
                    "Give those for its sources."
                )
        return options

    @property
    def methods(self) -> dict[Name, Any]:
        return {} if isinstance(self.method, str) else self.method

    @property
    def adjusted(self) -> list[Name]:
        """The columns whose own draws are changed."""
        return [*self.methods, *self.bounds, *self.delta]

    @property
    def named(self) -> set[Name]:
        """The columns that must not be set aside as IDs or recodings."""
        return {*self.adjusted, *(n for text in self.formulas.values() for n in names_in(text))}

    @property
    def given(self) -> list[str]:
        names = [field.name for field in fields(self) if getattr(self, field.name)]
        return list(dict.fromkeys("method" if name == "skipped" else name for name in names))

    def imputer(self, imputer: Any, unmodelled: Collection[Name]) -> Named:
        """The imputer that follows these options. Methods of `unmodelled` columns are dropped."""
        name = imputer if isinstance(imputer, str) else None
        is_default = is_auto(imputer) or (name == "selection" and bool(self.given))
        if is_default or name == "chained":
            # People read these tables, so by default every cell is a value that really occurs.
            methods = {key: one for key, one in self.methods.items() if key not in unmodelled}
            own: dict[str, Any] = {"burn_in": self.maxit} if self.maxit else {}
            own["models"] = self.method if isinstance(self.method, str) else methods
            chained = get_imputer("chained", **own)
            if not is_default:
                return Named("chained", chained)
            return Named("selection(base='chained')", get_imputer("selection", base=chained))
        named = resolve(imputer)
        if self.method or self.maxit:
            raise MGraphError(
                f"`method` and `maxit` set up the default imputer or 'chained', and {named.name!r} "
                "has its own models. Leave `imputer` out, and name it as a method if it is chained."
            )
        needs_chains = [option for option in self.given if option != "method"]
        if needs_chains and not getattr(named.imputer, "is_chained", False):
            raise MGraphError(
                f"`{needs_chains[0]}` needs chained equations, and the imputer {named.name!r} "
                "models the table as a whole. Leave `imputer` out."
            )
        return named


def _as_lists(predictors: Any, columns: Collection[Name]) -> Any:
    """A predictor matrix, or one list for all columns, as a list for each."""
    if isinstance(predictors, pd.DataFrame):
        if not predictors.isin([0, 1]).all(axis=None):
            raise MGraphError(
                "A predictor matrix may hold only 0 and 1. Give a class variable as `clusters`."
            )
        return {name: row.index[row == 1] for name, row in predictors.iterrows()}
    if predictors is None or isinstance(predictors, Mapping):
        return predictors
    return dict.fromkeys(columns, as_list(predictors))


def _as_bounds(name: Name, given: Any) -> tuple[float, float]:
    ends = as_list(given)
    if len(ends) == 2 and all(end is None or isinstance(end, numbers.Real) for end in ends):
        low, high = (
            float(open_ if end is None else end)
            for end, open_ in zip(ends, (-math.inf, math.inf), strict=True)
        )
        if low < high:
            return low, high
    raise MGraphError(
        f"The bounds of {name!r} must be a low number and a higher one, with None for an open "
        f"end, not {given!r}."
    )
