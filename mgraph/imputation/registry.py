"""Imputers by name, from the `mgraph.imputers` entry points. A plugin loads on first use."""

import contextlib
import inspect
from collections.abc import Collection
from typing import Any, NamedTuple

from mgraph._runtime.entry_points import load_entry_point, try_each
from mgraph._runtime.errors import KeywordError, MGraphError, unknown
from mgraph.imputation.protocol import Imputer
from mgraph.imputation.scikit import ScikitImputer
from mgraph.table.column import KINDS

GROUP = "mgraph.imputers"


class Named(NamedTuple):
    """An imputer, with the name that errors and results call it by."""

    name: str
    imputer: Imputer


def get_imputer(name: str, /, **options: Any) -> Imputer:
    """Make an installed imputer, with options.

    Parameters
    ----------
    name : str
        Its entry point in the group ``mgraph.imputers``, as ``mgraph plugins`` lists it.
    **options
        The imputer's own keywords.

    Returns
    -------
    Imputer
        An object to pass as `imputer`.

    Examples
    --------
    >>> mgraph.get_imputer("em", fill="mean").proper
    False
    """
    factory = load_entry_point(GROUP, "imputer", name)
    if not callable(factory):
        raise MGraphError(f"The imputer plugin {name!r} must be a class or a function.")
    parameters = inspect.signature(factory).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for option in options.keys() - parameters.keys():
            raise KeywordError(unknown(f"option of the imputer {name!r}:", option, parameters))
    try:
        imputer = factory(**options)
    except MGraphError:
        raise
    except Exception as error:
        raise MGraphError(f"The imputer plugin {name!r} failed to start: {error!r}") from error
    check_declarations(name, imputer)
    with contextlib.suppress(AttributeError):  # A frozen object goes by its class's name.
        listed = ", ".join(f"{option}={value!r}" for option, value in options.items())
        imputer.plugin_name = f"{name}({listed})" if options else name
    return imputer


def resolve(imputer: Any) -> Named:
    """The imputer that a name, a class, an object or a scikit-learn imputer stands for."""
    if isinstance(imputer, Named):
        return imputer
    if isinstance(imputer, str):
        return Named(imputer, get_imputer(imputer))
    imputer = imputer() if isinstance(imputer, type) else imputer
    name = getattr(imputer, "plugin_name", type(imputer).__name__)
    if not hasattr(imputer, "draw") and all(hasattr(imputer, m) for m in ("fit", "transform")):
        return Named(name, ScikitImputer(imputer))
    check_declarations(name, imputer)
    return Named(name, imputer)


def check_declarations(name: str, imputer: Any) -> None:
    kinds = getattr(imputer, "kinds", None)
    expected = {
        f"`kinds`, some of {', '.join(KINDS)}": isinstance(kinds, Collection)
        and len(kinds) > 0
        and all(kind in KINDS for kind in kinds),
        "`assumptions`, a line of text": isinstance(getattr(imputer, "assumptions", None), str),
        "`proper`, True or False": isinstance(getattr(imputer, "proper", None), bool),
        "`wants_mgraph`, True or False": isinstance(getattr(imputer, "wants_mgraph", None), bool),
        "`draw(table, m, rng, learned)`": callable(getattr(imputer, "draw", None)),
    }
    if lacking := [member for member, is_there in expected.items() if not is_there]:
        raise MGraphError(f"The imputer {name!r} needs {'; '.join(lacking)}.")


def installed_imputers() -> dict[str, Imputer | MGraphError]:
    return try_each(GROUP, get_imputer)
