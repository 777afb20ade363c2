import numpy as np
import pytest
import tifffile

from mmsr.align.checks.thermal_faults import level_jumps
from mmsr.align.tracking.links import Link
from mmsr.session import open_session
from mmsr.session.writer import write_frame
from mmsr.simulate.cameras import simulated_rig

GDAL_METADATA = 42112


@pytest.mark.parametrize(("unit", "step_k"), [("degC", 0.9), ("degF", 0.5)])
def test_a_level_jump_is_measured_in_the_unit_that_the_files_state(tmp_path, unit, step_k):
    rig = simulated_rig(0.1)
    rig.save(tmp_path / "rig.yaml")
    write_frame(tmp_path, "visible", 0, np.zeros((8, 8, 3), np.uint8))
    (tmp_path / "thermal").mkdir()
    values = np.random.default_rng(0).normal(30, 1, rig.camera("thermal").size[::-1])
    item = f'<Item name="UNITTYPE" sample="0" role="unittype">{unit}</Item>'
    tags = [(GDAL_METADATA, "s", 0, f"<GDALMetadata>{item}</GDALMetadata>")]
    for time_s in (0.5, 1.5):
        tifffile.imwrite(tmp_path / f"thermal/{time_s}.tif", np.float32(values), extratags=tags)
    link = Link("thermal", 1, 0, np.eye(4), np.eye(6), level_change=0.9)
    assert level_jumps(open_session(tmp_path), [link], range(2)) == [pytest.approx((1.5, step_k))]
