"""Small datasets, and a small FL-MFRN that learns them in a second."""

import cv2
import numpy as np

from mmsr.data.pairs import Pair, write_pairs

SIZE = 64


def write_blocks(path, *, scenes="abcdef", dtypes=(np.uint16,), seed=0, hidden=None, **attributes):
    """One pair for each of `scenes`: warm blocks, whose edges the guide shows.

    With `hidden`, a corner is invalid and holds that value.
    """
    rng = np.random.default_rng(seed)
    with write_pairs(path) as writer:
        for index, scene in enumerate(scenes):
            levels = cv2.resize(rng.uniform(20, 230, (5, 5)), (SIZE, SIZE), None, 0, 0, 0)
            visible = np.dstack([levels] * 3).astype(np.uint8)
            for dtype in dtypes:
                thermal = (levels + (7400 if dtype == np.uint16 else 0)).astype(dtype)
                valid = np.ones((SIZE, SIZE), bool)
                if hidden is not None:
                    valid[:20, :20], thermal[:20, :20] = False, hidden
                known = {"thermal_valid": valid, "attributes": attributes}
                writer.add(Pair(f"{scene}{index}", thermal, visible, valid, scene, **known))
    return path


def write_recipe(
    path, *, steps=6, learning_rate=0.01, mixed_precision=True, optimiser="adam", **more
):
    path.write_text(
        f"""
architecture: fl-mfrn
arguments: {{width: 16, blocks: 1}}
profiles:
  quick:
    budget: {{steps: {steps}}}
    batch: 4
    patch: 96
    optimiser: {optimiser}
    learning_rate: {learning_rate:f}
    module_rates: [{{module: upsampler, factor: 0.01}}]
    schedule: {{cool_down: 0.5}}
    mixed_precision: {mixed_precision}
    validations: 3
"""
        + "".join(f"    {key}: {value}\n" for key, value in more.items())
    )
    return path
