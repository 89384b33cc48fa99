"""Running a suite of named checks, as `check_test` and `check_imputer` do."""

from collections.abc import Mapping
from typing import Any

from mgraph._runtime.errors import MGraphError


def run_checks(name: str, subject: object, checks: Mapping[Any, bool]) -> list[str]:
    """Call each check that is mapped to True on `subject`, and return the names of those."""
    chosen = [check for check, applies in checks.items() if applies]
    for check in chosen:
        try:
            check(subject)
        except Exception as error:
            reason = error if isinstance(error, MGraphError) else repr(error)
            raise MGraphError(f"{name!r} fails {check.__name__}: {reason}") from error
    return [check.__name__ for check in chosen]
