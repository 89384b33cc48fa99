"""`pool`: one analysis of each imputed table, combined by Rubin's rules."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mgraph._runtime.errors import MGraphError, check_between, checks_keywords
from mgraph.stats.rubin import rubin


@checks_keywords
def pool(
    estimates: Iterable[Any],
    variances: Iterable[Any] | None = None,
    *,
    df_complete: float | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Combine one analysis of each imputed table by Rubin's rules.

    Parameters
    ----------
    estimates : iterable
        For each table, its estimates or its fitted statsmodels result.
    variances : iterable, optional
        For each table, the squared standard errors. Fitted results bring their own.
    df_complete : float, optional
        The residual degrees of freedom that a complete table would have. It brings in Barnard
        and Rubin's (1999) correction for small samples.
    level : float, default 0.95
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        A row for each parameter: `estimate`, `std_error`, `df`, `p_value`, `low`, `high` and
        `missing_information`.

    Examples
    --------
    >>> import mgraph
    >>> float(mgraph.pool([1.0, 2.0, 3.0], [0.5, 0.5, 0.5])["estimate"][0])
    2.0
    """
    check_between("level", level, 0, 1)
    estimates = list(estimates)
    if len(estimates) < 2:
        raise MGraphError(f"Pooling needs two imputations or more, and got {len(estimates)}.")
    if variances is None:
        if not all(hasattr(fit, "params") and hasattr(fit, "bse") for fit in estimates):
            raise MGraphError("Give the variances too, or fitted results with `params` and `bse`.")
        df_complete = df_complete or getattr(estimates[0], "df_resid", None)
        estimates, variances = [fit.params for fit in estimates], [fit.bse**2 for fit in estimates]
    try:
        values, spreads = (
            pd.DataFrame(list(rows)).astype(float) for rows in (estimates, variances)
        )
    except (TypeError, ValueError) as error:
        raise MGraphError(f"Estimates and variances must be numbers or vectors: {error}") from error
    if set(spreads) == set(values):
        spreads = spreads[values.columns]
    if values.shape != spreads.shape or not (
        np.isfinite(values.to_numpy()).all() and (spreads > 0).all(axis=None)
    ):
        raise MGraphError("Each imputation needs every estimate, and a positive variance for it.")

    within = spreads.to_numpy().mean(axis=0)
    estimate, increase, degrees = rubin(values.to_numpy(), within)
    if df_complete is not None:
        check_between("df_complete", df_complete, 0, np.inf)
        observed = df_complete * (df_complete + 1) / (df_complete + 3) / (1 + increase)
        degrees = 1 / (1 / degrees + 1 / observed)
    std_error = np.sqrt(within * (1 + increase))
    margin = special.stdtrit(degrees, (1 + level) / 2) * std_error
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        "df": degrees,
        "p_value": 2 * special.stdtr(degrees, -np.abs(estimate / std_error)),
        "low": estimate - margin,
        "high": estimate + margin,
        "missing_information": (increase + 2 / (degrees + 3)) / (1 + increase),
    }
    return pd.DataFrame(columns, values.columns)
