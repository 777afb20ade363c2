"""A `pairs.h5` into a folder of pictures, or into another `pairs.h5`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import cv2
import numpy as np

from mmsr.data.container import claim_dataset, dataset_format
from mmsr.data.guide import fit_guide
from mmsr.data.pairs import UPSCALED, Pair, PairsFile, write_pairs
from mmsr.errors import InputError, OutputError
from mmsr.formats.thermal import SYMBOLS, ThermalPicture
from mmsr.inference.files.jobs import Job, check_apart, names_file
from mmsr.inference.files.outcome import Output, describe
from mmsr.inference.files.runner import Runner
from mmsr.inference.files.units import with_stated_unit, with_stored_unit
from mmsr.inference.guides import Guide, GuideUse
from mmsr.outputs.fingerprint import files_fingerprint
from mmsr.progress import Progress, silent
from mmsr.temperature import TemperatureScale

if TYPE_CHECKING:
    from mmsr.inference.enlarger import Enlarger

_ATTRIBUTES = (UPSCALED, "upscale_scale", "upscale_guided")


def upscale_pairs(
    source: Path, output: Path, runner: Runner, progress: Progress
) -> tuple[Output, ...]:
    """Each pair's thermal picture, guided by its own `visible`. Raises `MmsrError`."""
    if dataset_format(source) != PairsFile.format:
        raise InputError(f"{source}: is a dataset of cubes. Give the files that it was made from.")
    digest = runner.digest(files_fingerprint([source]))
    with PairsFile(source) as pairs:
        if output.suffix.lower() == source.suffix.lower():
            return _into_dataset(pairs, output, digest, runner, progress)
        if names_file(output):
            raise OutputError(f"{output}: cannot hold many pairs. Name a folder, or an .h5 file.")
        jobs = {}
        for info in pairs.infos():
            png = info.dtype in (np.uint8, np.uint16) and not runner.settings.float32
            name = quote(info.name, safe=" ~+,=()") + (".png" if png else ".tif")
            jobs[info.name] = Job((source,), output / name)
        check_apart(list(jobs.values()))
        checked = {name: runner.check(job, digest) for name, job in jobs.items()}
        outputs = []
        for name, job in jobs.items():
            prepare = partial(_prepare, pairs, name, runner)
            outputs.append(runner.run(job, digest, checked[name], prepare, silent))
            progress("Upscaling", len(outputs), len(jobs))
        return tuple(outputs)


def _prepare(pairs: PairsFile, name: str, runner: Runner) -> Enlarger:
    from mmsr.inference.enlarger import Enlarger

    pair, label = pairs[name], pairs.path / name
    unit, uncalibrated = pair.attributes.get("unit"), pair.attributes.get("uncalibrated")
    source = ThermalPicture(
        pair.thermal, unit=unit, uncalibrated=uncalibrated, valid=pair.thermal_valid
    ).as_cube(label)
    if not unit and (scale := TemperatureScale.from_attributes(pair.attributes)):
        source = with_stored_unit(source, scale)
    source = with_stated_unit(replace(source, no_data=runner.settings.no_data), runner.settings)
    guide = Guide(f"{label}/visible", pair.visible) if runner.settings.own_photo else None
    return Enlarger(source, guide, runner.models, runner.settings)


def _into_dataset(
    pairs: PairsFile, output: Path, digest: str, runner: Runner, progress: Progress
) -> tuple[Output, ...]:
    if runner.preview:
        raise OutputError(f"{output}: has no room for previews. Name a folder, or drop --preview.")
    outputs = []
    with claim_dataset(output, digest, [pairs.path], runner.overwrite) as finished:
        if finished:
            with PairsFile(output) as made:
                for info in made.infos():
                    model, scale, guided = (info.attributes[key] for key in _ATTRIBUTES)
                    facts = model, scale, (1, *info.shape), info.dtype.name, guided
                    label = pairs.path / info.name
                    use = GuideUse(f"{label}/visible", guided)
                    counts = "K" if "kelvin_per_count" in info.attributes else ""
                    unit = SYMBOLS.get(info.attributes.get("unit", ""), counts)
                    outputs.append(
                        Output(str(label), output, *facts, (), False, unit=unit, guide=use)
                    )
            return tuple(outputs)
        with write_pairs(output, **{**pairs.provenance, "fingerprint": digest}) as writer:
            for name in pairs.names:
                enlarger = _prepare(pairs, name, runner)
                writer.add(_enlarged_pair(pairs[name], enlarger))
                outputs.append(describe(enlarger, output))
                progress("Upscaling", len(outputs), len(pairs))
    return tuple(outputs)


def _enlarged_pair(pair: Pair, enlarger: Enlarger) -> Pair:
    thermal, model = enlarger.enlarged().whole()[0], enlarger.model

    def nearest(values: np.ndarray) -> np.ndarray:
        size, mode = thermal.shape[::-1], cv2.INTER_NEAREST_EXACT
        return cv2.resize(values.astype(np.float32), size, interpolation=mode).astype(values.dtype)

    made = zip(_ATTRIBUTES, (model.name, model.scale, enlarger.guide is not None), strict=True)
    metadata, unit = enlarger.source.metadata, {}
    if metadata.bands:  # which only a unit for its counts has given it
        unit = TemperatureScale(metadata.bands[0].gain, metadata.bands[0].offset).attributes()
    return replace(
        pair,
        thermal=thermal,
        visible=fit_guide(pair.visible, pair.thermal.shape, model.scale, pair.name),
        valid=nearest(pair.valid),
        thermal_valid=None if pair.thermal_valid is None else nearest(pair.thermal_valid),
        depth=None if pair.depth is None else nearest(pair.depth),
        attributes={**pair.attributes, **unit, **dict(made)},
    )
