"""`chained`: chained equations with a model for each column's kind, or the user's choice."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import mgraph

#: Each model's class, and the kinds of column that it can fill.
OWN_MODELS = {
    "pmm": (mgraph.PredictiveMeanMatching, ("continuous", "binary", "ordinal")),
    "normal": (mgraph.BayesianLinear, ("continuous",)),
    "multinomial": (mgraph.MultinomialLogit, ("binary", "ordinal", "nominal")),
}
#: What R's mice calls the same models.
MICE_NAMES = {
    "norm": "normal",
    "logreg": "multinomial",
    "polyreg": "multinomial",
    "polr": "ordinal-logit",
    "rf": "forest",
}


class Chained(mgraph.ChainedImputer):
    """`models` maps a column, or a kind of column, to "pmm", "normal", "multinomial", or any
    column-wise imputer, by name or as an object. One name serves all the columns that it suits."""

    assumptions = "Missing at random; the effects of the other columns on each one add up."

    def __init__(
        self, models: Mapping[Any, Any] | str | None = None, burn_in: int = 8, thin: int = 3
    ) -> None:
        self.is_for_all = isinstance(models, str)
        named = dict.fromkeys(self.kinds, models) if isinstance(models, str) else dict(models or {})
        self.models = {key: _as_choice(key, choice) for key, choice in named.items()}
        self.proper = all(getattr(choice, "proper", True) for choice in self.models.values())
        self.burn_in, self.thin = burn_in, thin

    def model_for(self, variable: mgraph.Variable) -> mgraph.ColumnModel | None:
        choice = self.models.get(variable.name, self.models.get(variable.kind))
        if choice is None:
            return super().model_for(variable)
        if not isinstance(choice, str):
            model = choice.model_for(variable)
        else:
            make, kinds = OWN_MODELS[choice]
            model = make() if variable.kind in kinds else None
        if model is None and not self.is_for_all:
            raise mgraph.MGraphError(
                f"The model chosen for {variable.name!r} cannot fill a {variable.kind} column. "
                "Choose another, or change the column's kind."
            )
        return model

    def draw(
        self,
        table: mgraph.IncompleteTable,
        m: int,
        rng: np.random.Generator,
        learned: mgraph.MGraph | None = None,
    ) -> Iterator[np.ndarray]:
        names = [*(variable.name for variable in table.variables), *self.kinds]
        mgraph.check_known("column or kind in `models`:", self.models, names)
        return super().draw(table, m, rng, learned)


def _as_choice(key: Any, choice: Any) -> Any:
    imputer = choice
    if isinstance(choice, str):
        if (name := MICE_NAMES.get(choice, choice)) in OWN_MODELS:
            return name
        try:
            imputer = mgraph.get_imputer(name)
        except mgraph.MGraphError as error:
            known = ", ".join(map(repr, ["pmm", *MICE_NAMES]))
            raise mgraph.MGraphError(
                f"The method {choice!r} is none of {known}, and no imputer. {error}"
            ) from error
    if not isinstance(imputer, mgraph.ChainedImputer):
        raise mgraph.MGraphError(
            f"The model for {key!r} must work column by column: {choice!r} does not."
        )
    return imputer
