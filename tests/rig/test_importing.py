import json

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from mmsr.cli import main
from mmsr.rig import Rig
from mmsr.rig.pose import pose_from_twist
from mmsr.simulate.cameras import simulated_rig

K = np.array([[500.0, 0, 321], [0, 505, 238], [0, 0, 1]])
D = np.array([-0.2, 0.05, 0.001, -0.002, 0.01, 0.02, -0.01, 0.003])
POINTS = np.random.default_rng(0).uniform([-0.5, -0.4, 1], [0.5, 0.4, 2], (50, 3))
A, B = pose_from_twist(np.array([[50, 2, -3, 20, -30, 10], [-9, 40, 1, -50, 10, 30]]) / 1000)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(line):
    return CliRunner().invoke(main, ["rig", "import", *line.split()])


def imported(line):
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.output
    return Rig.model_validate(json.loads(result.stdout)["rig"])


def refusal(line):
    result = run(line)
    assert result.exit_code == 2
    return result.stderr


def storage(name, **entries):
    file = cv2.FileStorage(name, cv2.FILE_STORAGE_WRITE)
    for key, value in entries.items():
        file.write(key, value)
    file.release()


def kalibr(**more):
    lens = {"distortion_model": "radtan", "distortion_coeffs": D[:4].tolist()}
    pinhole = {"camera_model": "pinhole", "intrinsics": [500, 505, 321, 238]}
    return pinhole | lens | {"resolution": [640, 480]} | more


def assert_as_opencv(camera, distortion, fisheye=False, matrix=K):
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    pixels = project(POINTS[None], np.zeros(3), np.zeros(3), matrix, np.array(distortion))[0]
    assert np.allclose(camera.project(POINTS), pixels.reshape(-1, 2), atol=1e-6)


@pytest.mark.parametrize(
    ("model", "count"), [("plumb_bob", 5), ("rational_polynomial", 8), ("equidistant", 4)]
)
def test_ros(here, model, count):
    content = {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": {"rows": 3, "cols": 3, "data": K.ravel().tolist()},
        "distortion_model": model,
        "distortion_coefficients": {"rows": 1, "cols": count, "data": D[:count].tolist()},
    }
    (here / "a.yaml").write_text(yaml.safe_dump(content))
    assert_as_opencv(imported("--thermal a.yaml").camera("thermal"), D[:count], count == 4)


@pytest.mark.parametrize("model", ["radtan", "equidistant"])
def test_a_camchain_with_its_places_and_clocks(here, model):
    chain = {
        "cam0": kalibr(distortion_model=model, timeshift_cam_imu=-0.05),
        "cam1": kalibr(T_cn_cnm1=A.tolist(), timeshift_cam_imu=0.01),
        "cam2": kalibr(T_cn_cnm1=B.tolist(), timeshift_cam_imu=0.01),
    }
    (here / "c.yaml").write_text(yaml.safe_dump(chain))
    assert "cam0, cam1, cam2" in refusal("--thermal c.yaml")
    rig = imported("--thermal c.yaml:cam0 --visible c.yaml:cam1 --depth c.yaml:cam2")
    assert_as_opencv(rig.camera("thermal"), D[:4], model == "equidistant")
    assert np.allclose(rig.transform("visible", "thermal"), A)
    assert np.allclose(rig.transform("depth", "thermal"), B @ A)
    # The instant 1.0 on the IMU's clock is stamped 1.05 by cam0 and 0.99 by cam2.
    offsets = {name: sensor.time_offset_s for name, sensor in rig.cameras.items()}
    assert 1.05 + offsets["thermal"] == pytest.approx(0.99 + offsets["depth"])


@pytest.mark.parametrize("suffix", ["xml", "yml"])
def test_opencv_stereo_with_a_size_a_direction_and_a_unit(suffix):
    name = f"s.{suffix}"
    storage(name, M1=K, D1=np.r_[D, np.zeros(6)], M2=K, D2=D[:4], R=A[:3, :3], T=A[:3, 3] * 1000)
    line = f"--visible {name}:1 --thermal {name}:2 --size visible 640x480"
    assert "--size thermal" in refusal(line)
    line += " --size thermal 640x480"
    assert "--lens thermal fisheye" in refusal(line)
    line += f" --lens thermal fisheye --extrinsics {name} visible thermal"
    assert "not millimetres" in refusal(f"{line} m")
    rig = imported(f"{line} mm")
    assert_as_opencv(rig.camera("visible"), D)
    assert_as_opencv(rig.camera("thermal"), D[:4], fisheye=True)
    assert np.allclose(rig.transform("thermal", "visible"), A)


@pytest.mark.parametrize("model", ["omni", "ds", "eucm", "fov"])
def test_other_models_are_refused_by_name(here, model):
    key = "distortion_model" if model == "fov" else "camera_model"
    (here / "c.yaml").write_text(yaml.safe_dump({"cam0": kalibr(**{key: model})}))
    assert f"c.yaml: the {model} lens model" in refusal("--thermal c.yaml")


def test_a_thin_prism_and_a_cut_file_are_refused(here):
    storage("a.xml", cameraMatrix=K, distCoeffs=np.r_[D, 0.01, 0, 0, 0])
    assert "thin prism" in refusal("--thermal a.xml")
    (here / "a.xml").write_text((here / "a.xml").read_text()[:150])
    assert "that OpenCV can read" in refusal("--thermal a.xml")


def test_adding_to_a_rig_keeps_its_units_its_other_cameras_and_a_backup(here):
    earlier = simulated_rig()
    earlier.save(here / "rig.yaml")
    storage("a.xml", K=K, D=D[:5], image_width=640, image_height=480, R=A[:3, :3], T=A[:3, 3])
    line = "--thermal a.xml --extrinsics a.xml thermal visible m"
    assert "--update" in refusal("--thermal a.xml")
    rig = imported(f"{line} --update")
    assert np.allclose(rig.transform("visible", "thermal"), A)
    assert np.allclose(rig.transform("visible", "depth"), earlier.transform("visible", "depth"))
    assert rig.cameras["thermal"].kelvin_per_count == 0.04
    assert "is up to date" in run(f"{line} --update").stderr
    assert [Rig.load(file) for file in here.glob("*.bak*")] == [earlier]


def test_real_files(real_data, here):
    (here / "f").symlink_to(real_data / "rig-files")
    rig = imported("--visible f/euroc_camchain.yaml:cam0 --thermal f/euroc_camchain.yaml:cam1")
    assert rig.transform("thermal", "visible")[0, 3] == pytest.approx(-0.11006339)
    rig = imported(
        "--visible f/Boson640.yaml --thermal f/calibration.xml --size thermal 160x120 "
        "--extrinsics f/extrinsic.xml visible thermal m --overwrite"
    )
    file = cv2.FileStorage("f/calibration.xml", cv2.FILE_STORAGE_READ)
    distortion, matrix = (file.getNode(key).mat() for key in ("distCoeffs", "cameraMatrix"))
    assert_as_opencv(rig.camera("thermal"), distortion, matrix=matrix)
    assert rig.camera("visible").fx == 767.942728
    assert rig.transform("thermal", "visible")[1, 3] == pytest.approx(0.028282076)
    assert "is a ROS bag" in refusal("--depth f/single_depth_color_640x480.bag")


def ini(name, matrix):
    rows = "\n".join(" ".join(map(str, row)) for row in matrix)
    return (
        f"# oST version 5.0 parameters\n\n[image]\n\nwidth\n640\n\nheight\n480\n\n[{name}]\n\n"
        f"camera matrix\n{rows}\n\ndistortion\n{' '.join(map(str, D[:5]))}\n\n"
        "rectification\n1 0 0\n0 1 0\n0 0 1\n\n"
    )


def echoed(k, d):
    fields = {"height": 480, "width": 640, "distortion_model": "plumb_bob"}
    return (yaml.safe_dump(fields | {k: K.ravel().tolist(), d: D[:5].tolist()}) + "---\n") * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "more"),
    [
        (ini("narrow_stereo", K), ""),
        (ini("narrow_stereo/left", K * 2) + ini("narrow_stereo/right", K), ":right"),
        (echoed("k", "d"), ""),
        (echoed("K", "D"), ""),
        (
            yaml.safe_dump({"camera_matrix": K.tolist(), "dist_coeff": [D[:5].tolist()]}),
            " --size thermal 640x480",
        ),
        (json.dumps({"mtx": K.tolist(), "dist": D[:5].tolist(), "image_size": [640, 480]}), ""),
    ],
    ids=["ost", "stereo-ost", "ros2-echo", "ros1-echo", "lists", "json"],
)
def test_what_ros_tools_and_scripts_write(here, text, more, encoding):
    (here / "camera").write_text(text, encoding)
    camera = imported(f"--thermal camera{more}").camera("thermal")
    assert camera.size == (640, 480)
    assert_as_opencv(camera, D[:5])


def test_npz_gives_lenses_and_a_pose_and_loads_no_pickle(here):
    np.savez("s.npz", M1=K, D1=D, M2=K, D2=D[:5], R=A[:3, :3], T=A[:3, 3:], notes={"a": 1})
    sizes = "--size visible 640x480 --size thermal 640x480"
    rig = imported(
        f"--visible s.npz:1 --thermal s.npz:2 {sizes} --extrinsics s.npz visible thermal m"
    )
    assert_as_opencv(rig.camera("thermal"), D[:5])
    assert np.allclose(rig.transform("thermal", "visible"), A)
    (here / "cut.npz").write_bytes((here / "s.npz").read_bytes()[:300])
    assert "cut.npz: is a damaged" in refusal("--thermal cut.npz -o other.yaml")
