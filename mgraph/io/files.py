"""Opening files, and writing them so that a failure never leaves half of one."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from mgraph._runtime.errors import MGraphError, check_known

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def known_suffix(path: FilePath, suffixes: Collection[str]) -> str:
    suffix = Path(path).suffix.lower()
    check_known(f"suffix for {path}:", [suffix], suffixes)
    return suffix


@contextmanager
def opened_as_text(path: FilePath) -> Iterator[TextIO]:
    check_readable(path)
    with decoding(path, None), Path(path).open(encoding="utf-8-sig") as text:
        yield text


@contextmanager
def decoding(path: FilePath, encoding: str | None) -> Iterator[None]:
    """Turn a failure to decode this file into an error that says what to do."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, TypeError, ValueError) as error:
        raise MGraphError(f"Unknown encoding {encoding!r}.") from error
    try:
        yield
    except UnicodeError as error:
        raise MGraphError(
            f"{path} is not {encoding or 'utf-8'} text. If it is a CSV file, give its "
            "`encoding`, such as cp1252 or utf-16."
        ) from error


def check_readable(path: FilePath) -> None:
    try:
        Path(path).open("rb").close()
    except OSError as error:
        raise MGraphError(f"Cannot read {path}: {error.strerror}.") from error
    except (TypeError, ValueError) as error:
        raise MGraphError(f"A file is read from a path, not from {path!r}.") from error


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` once the block has succeeded.

    A file that is overwritten keeps its permissions.
    """
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        with _removed_if_killed(scratch):
            if overwrites := target.exists():
                scratch.touch(0o600)  # Nobody else may read it while it is being written.
            yield scratch
            if overwrites:
                _copy_permissions(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise MGraphError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def _removed_if_killed(scratch: Path) -> Iterator[None]:
    """By default these signals end Python at once, without running any `finally` block."""

    def remove_and_end(number: int, _: object) -> None:
        with suppress(OSError):
            scratch.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # Only the main thread may set a handler, and a handler of the caller's is left alone.
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    unhandled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, remove_and_end)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    if new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except PermissionError:  # The old group's rights must not pass to another group.
            new.chmod(status.st_mode & 0o707)
            return
    shutil.copystat(old, new)  # Unlike the mode alone, this carries access control lists.
    os.utime(new)


def as_spreadsheet_text(cell: object) -> object:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def write_csv(frame: "pd.DataFrame", path: FilePath) -> None:
    with replacing(path) as scratch:
        frame.to_csv(scratch, index=False)
