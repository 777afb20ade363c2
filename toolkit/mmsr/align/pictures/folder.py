"""A folder of thermal pictures and photos in, `pairs.h5` and `report.html` out.

1. `shots` finds and reads the pairs.
2. A sample is searched from nothing. Each device's pairs that match in one place only vote on the
   homography that they share.
3. Each pair is matched near its device's vote, and gets a field of its own. A dark or blank one
   takes the vote.
4. `job` saves the pairs as they are done, and writes the files.
"""

from dataclasses import astuple, replace
from pathlib import Path

from mmsr.align.pictures.job import (
    REVISION,
    Work,
    refuse_session_settings,
    run_job,
)
from mmsr.align.pictures.shots import find_shots
from mmsr.align.result import AlignResult
from mmsr.align.settings import AlignSettings
from mmsr.data.import_pairs import ThermalUnit
from mmsr.data.import_pairs.folders import CameraFolders
from mmsr.formats.images import list_pictures
from mmsr.formats.inputs import refusal
from mmsr.formats.source import readable
from mmsr.outputs.fingerprint import files_fingerprint, fingerprint
from mmsr.progress import Progress, silent
from mmsr.session.layout import FOLDER_NAMES, refuse_bag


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
    refuse_session_settings(
        root, settings, "method", "stills", "scene", "guide_scale", "max_error_px"
    )
    found = find_shots(source)
    pairs = [replace(files, scene=settings.scene or files.scene) for files in found.pairs]
    contents = []
    for done, files in enumerate(pairs):
        progress("Checking pictures", done, len(pairs))
        pictures = files_fingerprint(dict.fromkeys((files.thermal, files.visible)))
        contents.append((files.name, files.scene, files.split, pictures))
    digest = fingerprint("folder", REVISION, settings.model_dump(), astuple(unit), contents)

    def plan() -> Work:
        from mmsr.align.pictures.aligner import Aligner, describe_vote, find_votes

        votes = find_votes(pairs, settings, progress)
        notes = [*map(describe_vote, votes.values()), *map(refusal, found.recordings)]
        if found.unpaired:
            count, first = len(found.unpaired), found.unpaired[0]
            notes.append(readable(f"Left out for want of a partner: {count}, such as {first}."))
        aligner = Aligner(pairs, root, settings, unit, votes)
        provenance = {"source": readable(root.resolve().name)}
        return Work(len(pairs), aligner.align, "The middle of the photo", notes, provenance)

    inputs = [path for files in pairs for path in (files.thermal, files.visible)]
    target = Path(output or root / "aligned")
    return run_job(root, inputs, target, digest, plan, overwrite, progress)
