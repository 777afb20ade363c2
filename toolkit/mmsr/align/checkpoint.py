"""Finished segments on disk, so that an interrupted run goes on from the last one."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mmsr.align.outcome import Previews, SegmentOutcome
from mmsr.align.pair import PairResult
from mmsr.data.pairs import Pair, PairsFile, write_pairs
from mmsr.errors import InputError, OutputError
from mmsr.outputs.atomic import write_text

Work = Callable[[list[SegmentOutcome], Callable[[PairResult], None]], SegmentOutcome]


class _Saved(BaseModel):
    fingerprint: str
    outcome: SegmentOutcome
    previews: dict[int, Previews]


class Checkpoint:
    """The hidden folder of one unfinished job. A segment counts once its JSON file is there.

    `begun` says that an earlier run started this job. If what it saved is damaged, all is redone.
    `assembled` is where the whole dataset waits until it can take its place.

    Raises:
        OutputError: the folder holds another job, which may not be replaced.
    """

    def __init__(self, output: Path, fingerprint: str, overwrite: bool) -> None:
        self._folder, self._fingerprint = output / ".segments", fingerprint
        self.assembled = self._folder / "pairs.h5"
        self.segments: list[SegmentOutcome] = []
        self.begun = self._file(0, ".json").is_file()
        try:
            for saved in self._saved():
                if saved.fingerprint == fingerprint:
                    self.segments.append(saved.outcome)
                elif overwrite:
                    self.begun = False
                    self.remove()
                else:
                    raise OutputError(
                        f"{output}: holds an unfinished run with other inputs or settings. "
                        "Choose another folder, or pass --overwrite."
                    )
            for file in self.files():
                file.infos()
        except (ValidationError, InputError):
            self.segments.clear()
            self.remove()

    def add(self, work: Work) -> None:
        """Run the work of the next segment, and save all that it makes."""
        number, frames, previews = len(self.segments), [], {}
        with write_pairs(self._file(number, ".h5")) as writer:

            def keep(made: PairResult) -> None:
                frames.append(made.outcome)
                if made.pair:
                    writer.add(made.pair)
                if made.previews:
                    previews[made.outcome.index] = made.previews

            outcome = work(self.segments, keep)
        outcome.frames = sorted(frames, key=lambda frame: frame.index)
        saved = _Saved(fingerprint=self._fingerprint, outcome=outcome, previews=previews)
        write_text(self._file(number, ".json"), saved.model_dump_json())
        self.segments.append(outcome)

    def files(self) -> Iterator[PairsFile]:
        """Each segment's pairs, one open file at a time."""
        for number in range(len(self.segments)):
            with PairsFile(self._file(number, ".h5")) as file:
                yield file

    def kept(self) -> Iterator[tuple[PairsFile, list[str]]]:
        """Each segment's file, and the names of the pairs whose frames have not been dropped."""
        for segment, file in zip(self.segments, self.files(), strict=True):
            dropped = {frame.name for frame in segment.frames if frame.dropped}
            yield file, [name for name in file.names if name not in dropped]

    def pairs(self) -> Iterator[Pair]:
        """The pairs that are `kept`."""
        return (file[name] for file, names in self.kept() for name in names)

    def previews(self, wanted: set[int]) -> dict[int, Previews]:
        """The pictures of the wanted thermal frames."""
        return {i: p for saved in self._saved() for i, p in saved.previews.items() if i in wanted}

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _saved(self) -> Iterator[_Saved]:
        number = 0
        while (path := self._file(number, ".json")).is_file():
            yield _Saved.model_validate_json(path.read_bytes())
            number += 1

    def _file(self, number: int, suffix: str) -> Path:
        return self._folder / f"{number:05d}{suffix}"
