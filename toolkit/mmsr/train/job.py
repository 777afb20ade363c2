"""Output folders that remember what they were made from."""

import json
from collections.abc import Iterable
from pathlib import Path

from mmsr.errors import OutputError
from mmsr.outputs.atomic import refuse_existing, write_text
from mmsr.outputs.fingerprint import fingerprint

JOB_FILE = "job.json"


def claim_folder(folder: Path, outputs: Iterable[str], overwrite: bool, **settings: object) -> str:
    """Reserve the files that match `outputs` for the job with these settings.

    Those of the same job stay, so that it can resume. Those of another are removed if
    `overwrite` allows it. Returns the job's fingerprint.

    Raises:
        OutputError: the folder holds another job's outputs, or cannot be written.
    """
    record = folder / JOB_FILE
    digest = fingerprint(settings)
    earlier = _read_record(record)
    if earlier.get("fingerprint") == digest:
        return digest
    present = [path for pattern in outputs for path in folder.glob(pattern)]
    if earlier.keys() != {"fingerprint", *settings}:  # No job of this kind wrote here.
        for path in (record, *present):
            refuse_existing(path, overwrite)
    elif present and not overwrite:
        changed = [k for k, v in settings.items() if fingerprint(v) != fingerprint(earlier.get(k))]
        raise OutputError(
            f"{folder}: holds a run that differs in its {', '.join(changed) or 'settings'}. "
            "Choose another folder, or pass --overwrite."
        )
    for path in present:
        path.unlink()
    write_text(record, json.dumps({"fingerprint": digest, **settings}, indent=2) + "\n")
    return digest


def _read_record(path: Path) -> dict[str, object]:
    """The settings of an earlier job; empty if the file is absent or unreadable."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}
