"""Running a suite of named checks, as `check_test` and `check_imputer` do."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from mgraph._runtime.errors import MGraphError

Subject = TypeVar("Subject")


def run_checks(
    name: str, subject: Subject, checks: Mapping[Callable[[Subject], None], bool]
) -> list[str]:
    """Run each check that is mapped to True, and return the names of those that ran."""
    chosen = [check for check, applies in checks.items() if applies]
    for check in chosen:
        try:
            check(subject)
        except Exception as error:
            reason = error if isinstance(error, MGraphError) else repr(error)
            raise MGraphError(f"{name!r} fails {check.__name__}: {reason}") from error
    return [check.__name__ for check in chosen]
