"""What `impute` returns."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from mgraph._runtime.errors import MGraphError
from mgraph._runtime.notes import Note


class Imputations(list[pd.DataFrame]):
    """The completed tables, as a list, with all that their imputer recorded.

    Attributes
    ----------
    imputer : str
        The imputer's name.
    notes : list of Note
        Fallbacks, diagnostics and the rules that the tables keep.
    traces : DataFrame
        The `mean` and `sd` of the imputed cells of each `column`, for each `chain` and `iteration`
        of chained equations. It has no rows if the imputer was of another sort.
    data : DataFrame
        The incomplete table.
    """

    imputer: str
    notes: list[Note]
    traces: pd.DataFrame
    data: pd.DataFrame
    #: By position, the rows in which a column holds a code for missing, such as -999.
    _coded: Mapping[int, np.ndarray]

    def to_long(self, include: bool = True) -> pd.DataFrame:
        """Stack the tables, as ``complete(imp, "long", include = TRUE)`` does in R's mice.

        Parameters
        ----------
        include : bool, default True
            Whether the incomplete table comes first, as `.imp` 0. R's ``as.mids`` needs it.

        Returns
        -------
        DataFrame
            `.imp` numbers the tables from 1, and `.id` their rows. Every cell that is missing is
            NaN, even if the table had a code for it.

        Examples
        --------
        >>> tables = mgraph.impute(mgraph.simulate(variables=3, rows=50).data, m=2)
        >>> tables.to_long().groupby(".imp").size().to_dict()
        {0: 50, 1: 50, 2: 50}
        """
        tables, rows = [self.data] * bool(include) + self, len(self.data)
        if any(len(table) != rows for table in tables):
            raise MGraphError("The tables no longer have the rows that they were imputed with.")
        long = pd.concat(tables, ignore_index=True)
        if ".imp" in long or ".id" in long:
            raise MGraphError("A column is already named '.imp' or '.id'. Rename it.")
        ids = np.tile(np.arange(rows), len(tables))
        for position, is_coded in self._coded.items():
            codes = self.data.iloc[ids, position].reset_index(drop=True)
            is_left = (long[codes.name].astype(object) == codes.astype(object)) & is_coded[ids]
            long[codes.name] = long[codes.name].mask(is_left)
        numbers = np.repeat(np.arange(len(tables)) + (not include), rows)
        stacked = pd.concat([pd.DataFrame({".imp": numbers, ".id": ids + 1}), long], axis="columns")
        stacked.attrs = long.attrs
        return stacked
