"""`pool` and `D1`: one analysis of each imputed table, combined by Rubin's rules."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mgraph._runtime.errors import MGraphError, as_list, check_between, check_known, checks_keywords
from mgraph.stats.rubin import d1, rubin, small_sample_degrees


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
        and Rubin's (1999) correction for small samples. Fitted results bring their own.
    level : float, default 0.95
        The coverage of the intervals.

    Returns
    -------
    DataFrame
        A row for each parameter: `estimate`, `std_error`, `df`, `p_value`, `low`, `high` and
        `missing_information`, which is the fraction that mice calls ``fmi``.

    Examples
    --------
    >>> import mgraph
    >>> float(mgraph.pool([1.0, 2.0, 3.0], [0.5, 0.5, 0.5])["estimate"][0])
    2.0
    """
    check_between("level", level, 0, 1)
    estimates = _at_least_two(estimates)
    if variances is None:
        if not all(hasattr(fit, "params") and hasattr(fit, "bse") for fit in estimates):
            raise MGraphError("Give the variances too, or fitted results with `params` and `bse`.")
        df_complete = _residual_degrees(estimates[0]) if df_complete is None else df_complete
        variances = [_flat(fit.bse) ** 2 for fit in estimates]
        estimates = [_flat(fit.params) for fit in estimates]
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
    if df_complete is not None and df_complete != np.inf:
        check_between("df_complete", df_complete, 0, np.inf)
        degrees = small_sample_degrees(degrees, increase, df_complete)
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


@checks_keywords
def D1(fits: Iterable[Any], null: Any = None, *, df_complete: float | None = None) -> pd.Series:
    """Test that several parameters are all zero, by the pooled Wald test that mice calls D1.

    Parameters
    ----------
    fits : iterable
        For each imputed table, its fitted statsmodels result.
    null : iterable or str, optional
        The fits of a smaller model, or the names of the parameters to test. A factor's name
        stands for all its dummies. By default every parameter but the intercept is tested.
    df_complete : float, optional
        The residual degrees of freedom that a complete table would have, for Reiter's (2007)
        correction. By default they are those of the first fit. ``math.inf`` means a large sample.

    Returns
    -------
    Series
        The F `statistic`, its degrees of freedom `df1` and `df2`, the `p_value`, and `riv`, the
        relative increase in variance that the missing cells cause.

    Examples
    --------
    >>> import statsmodels.formula.api as smf
    >>> tables = mgraph.impute(mgraph.simulate(variables=3, rows=200).data, m=5)
    >>> fits = [smf.ols("X1 ~ X2 + X3", table).fit() for table in tables]
    >>> float(mgraph.D1(fits, ["X2", "X3"])["df1"])
    2.0
    """
    fits = _at_least_two(fits)
    if not all(hasattr(fit, "params") and hasattr(fit, "cov_params") for fit in fits):
        raise MGraphError("D1 needs fitted results with `params` and `cov_params`.")
    estimates = [_flat(fit.params) for fit in fits]
    names = estimates[0].index
    if not all(own.index.equals(names) for own in estimates):
        raise MGraphError("The fits have different parameters, as when a table lacks some level.")
    if not len(tested := np.flatnonzero(_are_tested(names, null))):
        raise MGraphError("There is no parameter to test: the null model must be the smaller one.")
    values = np.array(estimates)[:, tested]
    within = np.mean([np.asarray(f.cov_params())[np.ix_(tested, tested)] for f in fits], axis=0)
    df_complete = _residual_degrees(fits[0]) if df_complete is None else df_complete
    if df_complete is not None and df_complete != np.inf:
        check_between("df_complete", df_complete, 0, np.inf)
    if not (np.isfinite(values).all() and _is_invertible(within)):
        raise MGraphError(
            "The tested parameters are collinear, or some fit has no estimate of them."
        )
    statistic, increase, degrees = d1(
        values, within, None if df_complete == np.inf else df_complete
    )
    figures = {
        "statistic": statistic,
        "df1": len(tested),
        "df2": degrees,
        "p_value": special.fdtrc(len(tested), degrees, statistic),
        "riv": increase,
    }
    return pd.Series({name: float(figure) for name, figure in figures.items()})


def _at_least_two(analyses: Iterable[Any]) -> list[Any]:
    analyses = as_list(analyses)
    if len(analyses) < 2:
        raise MGraphError(f"Pooling needs two imputations or more, and got {len(analyses)}.")
    return analyses


def _residual_degrees(fit: Any) -> float | None:
    """With clustered errors, statsmodels counts the clusters and not the rows."""
    return getattr(fit, "df_resid_inference", None) or getattr(fit, "df_resid", None)


def _flat(parameters: Any) -> pd.Series:
    """A multinomial fit has a column for each level, which are taken one after another."""
    return pd.DataFrame(parameters).unstack() if np.ndim(parameters) == 2 else pd.Series(parameters)


def _are_tested(names: pd.Index, null: Any) -> np.ndarray:
    terms = names.get_level_values(-1)
    if null is None:
        return ~terms.isin(["Intercept", "const"])
    given = as_list(null)
    if given and hasattr(given[0], "params"):
        kept = _flat(given[0].params).index
        if names.inferred_type == "integer":
            raise MGraphError(
                "These parameters have no names. Give the positions of those to test."
            )
        if len(extra := kept[~kept.isin(names)]):
            raise MGraphError(f"The null model has {extra[0]!r}, so it is not nested in the other.")
        return ~names.isin(kept)
    factors = pd.Index([re.sub(r"\[.*?\]", "", str(term)) for term in terms])
    check_known("parameter", given, dict.fromkeys([*terms, *factors]))
    return terms.isin(given) | factors.isin(given)


def _is_invertible(covariance: np.ndarray) -> bool:
    if not (np.isfinite(covariance).all() and (covariance.diagonal() > 0).all()):
        return False
    scales = np.sqrt(covariance.diagonal())
    return np.linalg.eigvalsh(covariance / np.outer(scales, scales))[0] > 1e-12
