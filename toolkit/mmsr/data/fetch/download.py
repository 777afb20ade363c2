"""One file from the web, whole or not at all."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from mmsr.data.fetch.archives import check_room
from mmsr.errors import InputError
from mmsr.progress import Progress, silent

_CHUNK_BYTES = 2**18
_TIMEOUT_S = 60


def download(url: str, sha256: str | None, folder: Path, progress: Progress = silent) -> Path:
    """The file at `url`, in `folder`. One that is there already is not downloaded again.

    Raises:
        InputError: the server fails, or sends too much, or something with another checksum.
        OutputError: the disk has too little room.
    """
    import pooch
    import requests

    pooch.get_logger().setLevel("ERROR")
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free

    def check_header(response: requests.Response, **_: object) -> None:
        check_room(url, int(response.headers.get("content-length", 0)), free)

    downloader = pooch.HTTPDownloader(
        _Meter(url, free, progress),
        _CHUNK_BYTES,
        timeout=_TIMEOUT_S,
        hooks={"response": check_header},
    )
    try:
        return Path(pooch.retrieve(url, sha256, path=folder, downloader=downloader))
    except requests.RequestException as error:
        answer = error.response
        cause = type(error).__name__ if answer is None else f"{answer.status_code} {answer.reason}"
        raise InputError(
            f"{url}: cannot be downloaded ({cause}). Try again, or download it by hand and give "
            "the file to --from."
        ) from error
    except ValueError as error:
        raise InputError(
            f"{url}: sent a file whose checksum is not the card's, so it is discarded. Try again; "
            "if the set has changed, unpack it yourself and give the folder to --from."
        ) from error


@dataclass
class _Meter:
    """What pooch takes for a progress bar. It sets `total` from the server's header."""

    url: str
    free: int
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        check_room(self.url, self.total or self.done, self.free)
        self.progress("Downloading", self.done, max(self.total, self.done))

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
