"""A folder of thermal pictures and photos in, `pairs.h5` and `report.html` out.

1. `shots` finds and reads the pairs.
2. A sample is searched from nothing, and each device's pairs vote on the map that they share.
3. Each pair is matched near its device's vote, and gets a field of its own. A dark or blank one
   takes the vote.
4. `job` saves the pairs as they are done, and writes the files.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np

from mmsr.align.checks.request import MAX_GUIDE_PIXELS
from mmsr.align.pictures.job import (
    REVISION,
    Aligned,
    Work,
    in_threads,
    refuse_session_settings,
    run_job,
)
from mmsr.align.pictures.outcome import Outcome
from mmsr.align.pictures.shots import Shot, find_shots, read_shot
from mmsr.align.result import AlignResult
from mmsr.align.settings import AlignSettings
from mmsr.data.import_pairs import ThermalUnit, stored_pair
from mmsr.data.import_pairs.folders import CameraFolders, PairFiles
from mmsr.data.thermal import refusal
from mmsr.errors import InputError
from mmsr.formats.source import readable
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.pictures import list_pictures
from mmsr.progress import Progress, silent
from mmsr.registration import NoMatchError, Registration, centred_guess
from mmsr.registration.geometry import Mapping, magnification, size_of
from mmsr.registration.photo import find_matches, finish, only_match
from mmsr.registration.voting import Vote, vote
from mmsr.session.layout import FOLDER_NAMES, refuse_bag

_MOST_VOTERS = 24


def needs_no_rig(folder: Path) -> bool:
    """Whether a path is a folder with neither a `rig.yaml` nor depth, and so is no session.

    Raises:
        InputError: it is a bag.
    """
    refuse_bag(folder)
    if not folder.is_dir() or (folder / "rig.yaml").exists():
        return False
    depth = (path for path in folder.iterdir() if path.name.lower() in FOLDER_NAMES["depth"])
    return not any(path.is_dir() and list_pictures(path) for path in depth)


def align_folder(
    source: str | Path | CameraFolders,
    output: str | Path | None = None,
    settings: AlignSettings | None = None,
    *,
    unit: ThermalUnit | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> AlignResult:
    """Register a folder's photos with its thermal pictures, from the pictures alone.

    It takes any layout that `import_pairs` does, or FLIR JPEGs with their own photos. `output` is
    by default its `aligned` folder. Run again, an unfinished job resumes.

    Raises:
        InputError: there are no pairs, or none could be aligned.
        OutputError: `output` cannot be written, or holds the result of another job.
    """
    source = Path(source) if isinstance(source, str) else source
    root = source.thermal.parent if isinstance(source, CameraFolders) else source
    settings, unit = settings or AlignSettings(), unit or ThermalUnit()
    refuse_session_settings(root, settings, "stills", "scene", "guide_scale", "max_error_px")
    found = find_shots(source)
    pairs = [replace(files, scene=settings.scene or files.scene) for files in found.pairs]
    contents = []
    for done, files in enumerate(pairs):
        progress("Checking pictures", done, len(pairs))
        pictures = files_fingerprint(dict.fromkeys((files.thermal, files.visible)))
        contents.append((files.name, files.scene, files.split, pictures))
    digest = fingerprint("folder", REVISION, settings.model_dump(), astuple(unit), contents)

    def plan() -> Work:
        votes = _votes(pairs, settings, progress)
        notes = [*map(_described, votes.items()), *map(refusal, found.recordings)]
        if found.unpaired:
            count, first = len(found.unpaired), found.unpaired[0]
            notes.append(readable(f"Left out for want of a partner: {count}, such as {first}."))
        aligner = _Aligner(pairs, root, settings, unit, votes)
        provenance = {"source": readable(root.resolve().name)}
        return Work(len(pairs), aligner.align, "The middle of the photo", notes, provenance)

    inputs = [path for files in pairs for path in (files.thermal, files.visible)]
    target = Path(output or root / "aligned")
    return run_job(root, inputs, target, digest, plan, overwrite, progress)


def _votes(
    pairs: Sequence[PairFiles], settings: AlignSettings, progress: Progress
) -> dict[tuple[object, ...], Vote]:
    """By device, from an even sample of the pairs."""

    def ballot(index: int) -> tuple[Shot, np.ndarray] | None:
        try:
            shot = read_shot(pairs[index], settings.guide_scale)
        except InputError:
            return None
        if shot.thermal.values.size * settings.guide_scale**2 > MAX_GUIDE_PIXELS:
            raise InputError(
                f"{pairs[index].thermal}: --guide-scale {settings.guide_scale} makes a guide of "
                f"over {MAX_GUIDE_PIXELS // 10**6} megapixels. Choose a smaller one."
            )
        matches = find_matches(shot.pyramid(), shot.guess) if len(pairs) > 2 else []
        return (shot, matches[0].homography) if matches else None

    sample = np.linspace(0, len(pairs) - 1, min(_MOST_VOTERS, len(pairs))).astype(int)
    ballots, sizes = defaultdict(list), {}
    for done, cast in enumerate(in_threads(ballot, sample)):
        progress("Searching a sample", done, len(sample))
        if cast:
            ballots[cast[0].device].append(cast[1])
            sizes[cast[0].device] = size_of(cast[0].thermal.values)
    votes = {device: vote(sizes[device], cast) for device, cast in ballots.items()}
    return {device: agreed for device, agreed in votes.items() if agreed}


def _described(item: tuple[tuple[object, ...], Vote]) -> str:
    _, agreed = item
    return (
        f"{agreed.voters} sampled pairs of {agreed.size[0]}×{agreed.size[1]} lie within about "
        f"{agreed.spread_px:.1f} px of one map, in which a thermal pixel spans "
        f"{magnification(agreed.homography, agreed.size):.1f} of the photo's."
    )


@dataclass(frozen=True)
class _Aligner:
    pairs: Sequence[PairFiles]
    root: Path
    settings: AlignSettings
    unit: ThermalUnit
    votes: dict[tuple[object, ...], Vote]

    def align(self, index: int) -> Aligned:
        files, scale = self.pairs[index], self.settings.guide_scale
        outcome = Outcome(index=index, name=files.name)
        try:
            shot = read_shot(files, scale)
        except InputError as error:
            outcome.dropped, outcome.remark = "unreadable", readable(str(error))
            return Aligned(outcome)
        thermal, before = shot.thermal.values, _middle(shot)
        try:
            found = self._register(shot, outcome)
        except NoMatchError as error:
            outcome.dropped, outcome.remark = "unmatched", str(error)
            return Aligned(outcome, None, thermal, before)
        outcome.error_px = found.error_px
        shown = np.ones(shot.photo.shape[:2], bool) if shot.shown is None else shot.shown
        valid = found.warp(shown, scale)
        pair = stored_pair(
            files, self.root, shot.thermal, found.warp(shot.photo, scale), valid, self.unit
        )
        return Aligned(
            outcome.within(self.settings.max_error_px, thermal.shape[1]), pair, thermal, before
        )

    def _register(self, shot: Shot, outcome: Outcome) -> Registration:
        """The pair's place, of which the outcome is told the origin."""
        pyramid, agreed = shot.pyramid(), self.votes.get(shot.device)
        matches = agreed.matches(pyramid) if agreed else find_matches(pyramid, shot.guess)
        if agreed and not matches and not pyramid.both_have_edges():
            outcome.placed_by = "vote"
            outcome.remark = "It is dark or blank, and placed as the folder's other pairs are."
            mapping = Mapping(pyramid.size, agreed.homography)
            return Registration(mapping, pyramid.photo_size, max(agreed.spread_px, 0.5), 0.0)
        found = finish(
            pyramid, only_match(pyramid, matches, bool(agreed) or shot.guess is not None)
        )
        outcome.placed_by = "edges"
        return found


def _middle(shot: Shot) -> np.ndarray:
    """The largest part of the photo's middle that has the thermal picture's shape."""
    size, photo_size = size_of(shot.thermal.values), size_of(shot.photo)
    wider = max(1, photo_size[0] * size[1] / (photo_size[1] * size[0]))
    mapping = Mapping(size, centred_guess(size, photo_size, wider))
    return Registration(mapping, photo_size, np.nan, 0.0).warp(shot.photo, -(-480 // size[0]))
