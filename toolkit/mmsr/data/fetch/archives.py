"""Unpacking other people's zip and tar files, without trusting their headers."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

from mmsr.errors import InputError, OutputError
from mmsr.formats.source import MAX_COMPRESSION, TILE_BYTES
from mmsr.progress import Progress, silent

MAX_BYTES = 200 * 10**9
MAX_MEMBERS = 1_000_000
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


def unpack(archive: Path, folder: Path, progress: Progress = silent) -> None:
    """Write an archive's plain files under `folder`, which the caller removes after an error.

    Raises:
        InputError: it is damaged or too large, or holds a link or a path that leaves the folder.
        OutputError: the disk has too little room.
    """
    folder.mkdir(parents=True, exist_ok=True)
    guard = _Guard(archive, folder, shutil.disk_usage(folder).free)
    try:
        (_unzip if zipfile.is_zipfile(archive) else _untar)(guard, progress)
    except (*_DAMAGE, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise InputError(
            f"{archive}: is no whole zip or tar file ({error}). Download it again."
        ) from error


def check_room(name: object, size: int, free: int) -> None:
    """Refuse a download, or an archive's content, by the size that its header claims."""
    if size > MAX_BYTES:
        raise InputError(
            f"{name}: claims {size / 1e9:,.0f} GB, and the limit is {MAX_BYTES // 10**9} GB. "
            "If that is right, unpack it yourself and give the folder to --from."
        )
    if size > free:
        raise OutputError(
            f"{name}: needs {size / 1e9:.1f} GB or more, and the cache has {free / 1e9:.1f} GB "
            "free. Make room, or set MMSR_CACHE to a folder on another disk."
        )


@dataclass
class _Guard:
    archive: Path
    folder: Path
    free: int
    members: int = 0
    size: int = 0

    def admit(self, name: str, size: int, plain: bool) -> Path:
        """Where a member goes, if it may go anywhere."""
        self.members += 1
        self.size += max(size, 0)
        path = PureWindowsPath(name)  # which parts at both kinds of slash, and knows drives
        if path.anchor or ".." in path.parts:
            raise self._refusal(f"holds {name!r}, a path that leaves its folder")
        if not plain:
            raise self._refusal(f"holds {name!r}, a link or a device")
        if self.members > MAX_MEMBERS:
            raise self._refusal(f"holds more than {MAX_MEMBERS:,} files")
        packed = self.archive.stat().st_size
        if self.size > max(TILE_BYTES, MAX_COMPRESSION * packed):
            raise self._refusal(f"claims {self.size:,} bytes in a file of {packed:,}")
        check_room(self.archive, self.size, self.free)
        return self.folder.joinpath(*path.parts)

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self.archive}: {cause}. Get a copy from the dataset's makers.")


def _unzip(guard: _Guard, progress: Progress) -> None:
    with zipfile.ZipFile(guard.archive) as archive:
        members = archive.infolist()
        targets = [
            guard.admit(each.filename, each.file_size, not stat.S_ISLNK(each.external_attr >> 16))
            for each in members
        ]
        for done, (member, target) in enumerate(zip(members, targets, strict=True)):
            progress("Unpacking", done, len(members))
            if not member.is_dir():
                _copy(archive.open(member), target)


def _untar(guard: _Guard, progress: Progress) -> None:
    """In one pass, since a compressed tar file has no index."""
    with guard.archive.open("rb") as file, tarfile.open(fileobj=file, mode="r|*") as archive:
        for member in archive:
            progress("Unpacking", file.tell(), guard.archive.stat().st_size)
            target = guard.admit(member.name, member.size, member.isfile() or member.isdir())
            if content := archive.extractfile(member):
                _copy(content, target)


def _copy(content: IO[bytes], target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with content, target.open("wb") as file:
        shutil.copyfileobj(content, file)
