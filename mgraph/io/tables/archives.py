"""A file's bytes, unpacked if the file is compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mgraph._runtime.errors import MGraphError, unknown
from mgraph.io.files import FilePath, check_readable

_UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


class File(NamedTuple):
    path: Path
    #: The suffix that gives the format, such as .csv for table.csv.gz.
    suffix: str
    #: The unpacked bytes. A folder of Parquet parts has none.
    data: bytes


def load(
    path: FilePath, sheet: str | int | None, suffixes: Collection[str]
) -> tuple[File, str | int | None]:
    """The file, and `sheet` again unless it was used to choose a table in a zip archive."""
    if isinstance(path, str | Path) and Path(path).is_dir():
        return File(Path(path), ".parquet", b""), sheet
    check_readable(path)
    path = Path(path)
    suffix, data = path.suffix.lower(), path.read_bytes()
    try:
        if suffix in _UNPACK:
            return File(path, Path(path.stem).suffix.lower(), _UNPACK[suffix](data)), sheet
        if suffix != ".zip":
            return File(path, suffix, data), sheet
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [PurePosixPath(m.filename) for m in archive.infolist() if not m.is_dir()]
            members = [member for member in members if not member.name.startswith(".")]
            tables = [member for member in members if member.suffix.lower() in suffixes] or members
            names = [str(member) for member in tables]
            if len(names) == 1 and sheet not in names:
                name = names[0]
            else:
                name, sheet = choose(names, sheet, path), None
            return File(path, PurePosixPath(name).suffix.lower(), archive.read(name)), sheet
    except MGraphError:
        raise
    except (*_DAMAGE, KeyError) as error:
        raise MGraphError(f"Cannot read {path} as a {suffix} file: {error}.") from error


def choose(names: list[str], sheet: str | int | None, path: FilePath) -> str:
    """One of a file's tables, by its name or by its position from 1."""
    if sheet is None and len(names) != 1:
        raise MGraphError(
            f"{path} has {len(names) or 'no'} tables. Choose one with `sheet`: "
            f"{', '.join(map(repr, names))}."
        )
    if str(sheet) in names:
        return str(sheet)
    position = "1" if sheet is None else str(sheet)
    if position.isdecimal() and 1 <= int(position) <= len(names):
        return names[int(position) - 1]
    raise MGraphError(f"{unknown('sheet', sheet, names)} Sheets also count from 1.")
