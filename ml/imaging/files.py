"""Turn whatever was brought (a file, a folder, a ZIP, a disc) into a list of single files."""

import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ml.imaging import limits
from ml.imaging.scan import UnreadableFile

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
ENCRYPTED = 0x1
# Other methods unpack without a bound on each step, whatever size the archive states.
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
CLUTTER_NAMES = {"__macosx", "dicomdir", "thumbs.db", "desktop.ini"}
# What a patient's disc carries beside the images: a viewer, and web pages with previews.
DISC_NAMES = {"ihe_pdi", "lockfile", "version"}
DISC_SUFFIXES = {
    *(".app", ".bat", ".cab", ".chm", ".cmd", ".config", ".dll", ".exe", ".jar", ".msi", ".so"),
    *(".css", ".htm", ".html", ".ico", ".inf", ".ini", ".js", ".log", ".txt", ".xml"),
}
OVER_LIMIT = (
    f"This archive unpacks to more than the limit of {limits.ARCHIVE_FILES:,} files,"
    f" {limits.ARCHIVE_BYTES >> 30} GiB or {limits.ARCHIVE_RATIO} times its size."
)


class Found(NamedTuple):
    name: str  # As the user knows it. It can identify a patient, so keep it out of logs.
    path: Path
    problem: str = ""


@dataclass
class _Allowance:
    """What is left for one upload, shared by the archives inside its archives."""

    files: int
    size: int


class _ArchiveFile(io.BufferedReader):
    """zipfile reads an archive's index in one piece, and makes an object of each entry in it."""

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > limits.ARCHIVE_INDEX_BYTES:
            raise UnreadableFile(OVER_LIMIT)
        return super().read(size)


def expand(path: Path, scratch: Path, name: str | None = None) -> Iterator[Found]:
    """Members of archives are written to `scratch` under new names, never under their own."""
    name = name or str(path)
    if path.name.upper() == "DICOMDIR" and path.is_file():
        # The folder is the truth: an index often lists names in another case, or lost files.
        path, name = path.parent, str(PurePosixPath(name).parent)
    nothing = True
    for found in _folder(path, scratch, name) if path.is_dir() else _file(path, scratch, name):
        nothing = False
        yield found
    if nothing:
        yield Found(name, path, "There are no image files in this folder or archive.")


def is_clutter(name: str, on_disc: bool = True) -> bool:
    """Whether a file in a folder is to be passed over in silence."""
    parts = PurePosixPath(name.replace("\\", "/").lower()).parts
    return any(
        part in CLUTTER_NAMES
        or (part.startswith(".") and part != "..")
        or (on_disc and (part in DISC_NAMES or PurePosixPath(part).suffix in DISC_SUFFIXES))
        for part in parts
    )


def _worth_reading(names: list[str]) -> list[str]:
    on_disc = any(PurePosixPath(name).name.upper() == "DICOMDIR" for name in names)
    return sorted(name for name in names if not is_clutter(name, on_disc))


def _folder(folder: Path, scratch: Path, name: str) -> Iterator[Found]:
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    for inside in _worth_reading(files):
        yield from _file(folder / inside, scratch, str(PurePosixPath(name, inside)))


def _file(
    path: Path, scratch: Path, name: str, allowance: _Allowance | None = None, depth: int = 0
) -> Iterator[Found]:
    if not _is_zip(path):
        yield Found(name, path)
        return
    if depth == limits.ARCHIVE_DEPTH:
        yield Found(name, path, f"Archives may be nested only {limits.ARCHIVE_DEPTH} deep.")
        return
    if allowance is None:
        size = max(limits.GIB, path.stat().st_size * limits.ARCHIVE_RATIO)
        allowance = _Allowance(limits.ARCHIVE_FILES, min(size, limits.ARCHIVE_BYTES))
    with _ArchiveFile(io.FileIO(path)) as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except UnreadableFile as problem:
            yield Found(name, path, str(problem))
        except Exception:  # zipfile raises many kinds of error on damage.
            yield Found(name, path, "This ZIP archive is damaged or cut short.")
        else:
            yield from _archive(archive, Found(name, path), scratch, allowance, depth)


def _archive(
    archive: zipfile.ZipFile, whole: Found, scratch: Path, allowance: _Allowance, depth: int
) -> Iterator[Found]:
    members = [m for m in archive.infolist() if m.filename and not m.is_dir()]
    if any(member.filename == "[Content_Types].xml" for member in members):
        yield whole._replace(problem="This is an office document, not an image.")
        return
    wanted = set(_worth_reading([member.filename for member in members]))
    members = [member for member in members if member.filename in wanted]
    size = sum(member.file_size for member in members)
    if len(members) > allowance.files or size > allowance.size:
        yield whole._replace(problem=OVER_LIMIT)
        return
    allowance.files -= len(members)
    allowance.size -= size
    for member in sorted(members, key=lambda member: member.filename):
        found = _extract(archive, member, f"{whole.name}/{member.filename}", scratch)
        if found.problem:
            yield found
        else:
            yield from _file(found.path, scratch, found.name, allowance, depth + 1)


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, scratch: Path) -> Found:
    with tempfile.NamedTemporaryFile(dir=scratch, delete=False) as target:
        found = Found(name, Path(target.name))
        if member.flag_bits & ENCRYPTED:
            return found._replace(problem="This file is locked with a password. Unpack it first.")
        if member.compress_type not in ZIP_METHODS:
            return found._replace(
                problem="This file is packed by an unusual method. Unpack it first."
            )
        if member.file_size > limits.FILE_BYTES:
            return found._replace(
                problem=f"This file is over the limit of {limits.FILE_BYTES >> 30} GiB."
            )
        try:
            with archive.open(member) as source:
                shutil.copyfileobj(source, target)
        except Exception as error:
            cause = getattr(error, "strerror", None) or "the archive is damaged"
            return found._replace(problem=f"This file could not be unpacked: {cause}.")
    return found


def _is_zip(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(4) in ZIP_SIGNATURES
    except OSError:
        return False  # The reader will say why it cannot be opened.
