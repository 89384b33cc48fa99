"""Loading a plugin by its entry-point name."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoints, entry_points
from typing import Any, TypeVar

from mgraph._runtime.errors import MGraphError, unknown

Plugin = TypeVar("Plugin")


def load_entry_point(group: str, what: str, name: str, built_in: Iterable[str] = ()) -> Any:
    installed = _installed(group, tuple(map(_state, sys.path)))
    matches = [entry for entry in installed if entry.name == name]
    if not matches:
        raise MGraphError(unknown(what, name, [*built_in, *sorted(installed.names)]))
    if len(matches) > 1:
        sources = " and ".join(match.value for match in matches)
        raise MGraphError(f"Two packages offer the {what} {name!r}: {sources}.")
    try:
        return matches[0].load()
    except (Exception, SystemExit) as error:
        raise MGraphError(f"The {what} plugin {name!r} failed to load: {error!r}") from error


@functools.lru_cache(maxsize=8)
def _installed(group: str, folders: object) -> EntryPoints:
    """A search of every package takes as long as a small job. Installing one changes `folders`."""
    return entry_points(group=group)


def _state(folder: str) -> tuple[str, int]:
    try:
        return folder, os.stat(folder or ".").st_mtime_ns
    except OSError:
        return folder, 0


def try_each(group: str, make: Callable[[str], Plugin]) -> dict[str, Plugin | MGraphError]:
    """Every plugin of the group by name, or the error that a broken one gives."""
    found: dict[str, Plugin | MGraphError] = {}
    for name in sorted(entry_points(group=group).names):
        try:
            found[name] = make(name)
        except MGraphError as error:
            found[name] = error
    return found
