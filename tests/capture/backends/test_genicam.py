"""Aravis' own Fake camera, given the feature names of FLIR's."""

import ctypes
from contextlib import closing
from ctypes import c_uint, c_void_p
from itertools import islice
from threading import Event

import cv2
import numpy as np
import pytest

from mmsr.capture.backends import genicam
from mmsr.capture.opening import load_preset
from mmsr.capture.recorder import CaptureSettings, record
from mmsr.capture.source import CameraError, CameraOptions
from mmsr.rig import Rig

KELVIN = np.linspace(280, 400, 640 * 512).reshape(512, 640)
MONO = {"Mono8": 0x01080001, "Mono14": 0x01100025, "Mono16": 0x01100007}
# Where the Fake camera looks for what it acts on.
REGISTERS = {"Width": 0x100, "Height": 0x104, "Run": 0x124, "Format": 0x128, "Period": 0x138}


def enumeration(name, *entries):
    """It starts at its first entry."""
    listed = "".join(
        f'<EnumEntry Name="{entry}"><Value>{i}</Value></EnumEntry>'
        for i, entry in enumerate(entries)
    )
    return f'<Enumeration Name="{name}">{listed}<Value>0</Value></Enumeration>'


EMISSIVITY = '<Float Name="ObjectEmissivity"><Value>0.95</Value><Min>0.5</Min><Max>1</Max></Float>'
A65 = (
    enumeration("CMOSBitDepth", "bit8bit", "bit14bit")
    + enumeration("TemperatureLinearMode", "Off", "On")
    + enumeration("TemperatureLinearResolution", "Low", "High")
    + enumeration("SensorGainMode", "HighGainMode", "LowGainMode")
    + EMISSIVITY
)
A700 = enumeration("IRFormat", "Radiometric", "TemperatureLinear100mK", "TemperatureLinear10mK")


def description(features):
    registers = "".join(
        f'<IntReg Name="{name}"><Address>{address}</Address><Length>4</Length><pPort>Device</pPort>'
        "<AccessMode>RW</AccessMode><Sign>Unsigned</Sign><Endianess>BigEndian</Endianess></IntReg>"
        for name, address in REGISTERS.items()
    )
    formats = "".join(
        f'<EnumEntry Name="{name}"><Value>{code}</Value></EnumEntry>' for name, code in MONO.items()
    )
    return f"""<?xml version="1.0" encoding="utf-8"?>
    <RegisterDescription ModelName="A65" VendorName="Test" SchemaMajorVersion="1"
        SchemaMinorVersion="1" SchemaSubMinorVersion="0">
      <String Name="DeviceVendorName"><Value>Test</Value></String>
      <String Name="DeviceModelName"><Value>A65</Value></String>
      <Enumeration Name="PixelFormat">{formats}<pValue>Format</pValue></Enumeration>
      <IntSwissKnife Name="PayloadSize">
        <pVariable Name="W">Width</pVariable><pVariable Name="H">Height</pVariable>
        <Formula>W * H * 2</Formula>
      </IntSwissKnife>
      <Command Name="AcquisitionStart"><pValue>Run</pValue><CommandValue>1</CommandValue></Command>
      <Command Name="AcquisitionStop"><pValue>Run</pValue><CommandValue>0</CommandValue></Command>
      {registers}{features}<Port Name="Device"/>
    </RegisterDescription>"""


@pytest.fixture
def plug_in(arv, tmp_path):
    def plug(features):
        (tmp_path / "camera.xml").write_text(description(features))
        arv.arv_set_fake_camera_genicam_filename(bytes(tmp_path / "camera.xml"))

    return plug


@pytest.fixture
def opened(arv, plug_in):
    """Opens a camera that sends `counts`."""
    kept = []

    def run(camera, counts=None, **options):
        plug_in(camera)
        source = genicam.open_source(
            CameraOptions(**{"backend": "genicam", "size": (640, 512)} | options)
        )

        @ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint, c_uint, c_uint)
        def fill(buffer, *_):
            if counts is not None:
                ctypes.memmove(arv.arv_buffer_get_data(buffer, None), counts.ctypes, counts.nbytes)

        arv.arv_fake_device_get_fake_camera.restype = c_void_p
        device = c_void_p(arv.arv_camera_get_device(source._camera.handle))
        fake = c_void_p(arv.arv_fake_device_get_fake_camera(device))
        arv.arv_fake_camera_set_fill_pattern(fake, fill, None)
        kept.append((source, fill))
        return source

    yield run
    for source, _ in kept:
        source.close()


def take(source, count):
    with closing(source.frames(Event())) as frames:
        return list(islice(frames, count))


@pytest.mark.parametrize(
    ("camera", "features", "unit", "top_bits", "max_count"),
    [
        (A65, {}, 0.04, 0, 16383),
        (A65, {"PixelFormat": "Mono16"}, 0.04, 0xC000, 16383),
        (A65, {"TemperatureLinearResolution": "Low"}, 0.4, 0, 16383),
        (A700, {}, 0.01, 0, 65535),
        (A700, {"IRFormat": "TemperatureLinear100mK"}, 0.1, 0, 65535),
    ],
    ids=["A65", "A65-Mono16", "A65-Low", "A700", "A700-100mK"],
)
def test_counts_are_kelvin(opened, camera, features, unit, top_bits, max_count):
    counts = np.rint(KELVIN / unit).astype(np.uint16) | top_bits
    source = opened(camera, counts, features=features)
    sensor = source.description.cameras["thermal"]
    first, second = take(source, 2)
    assert np.abs(first.picture * sensor.kelvin_per_count - KELVIN).max() <= unit * 0.501
    assert (sensor.size, sensor.max_count) == ((640, 512), max_count)
    assert second.device_s > first.device_s


@pytest.mark.parametrize(
    ("camera", "features"),
    [
        (A65, {"TemperatureLinearMode": False}),
        (A65, {"CMOSBitDepth": "bit8bit"}),
        (A65, {"PixelFormat": "Mono8"}),
        (A700, {"IRFormat": "Radiometric"}),
        (EMISSIVITY, {}),
    ],
    ids=["off", "8-bit-sensor", "Mono8", "signal", "unknown"],
)
def test_other_modes_have_no_unit(opened, camera, features):
    sensor = opened(camera, features=features).description.cameras["thermal"]
    assert (sensor.kelvin_per_count, sensor.max_count) == (None, None)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("span_k", [0, 120])
def test_either_byte_order_gives_the_counts(opened, order, span_k):
    kelvin = np.random.default_rng(0).normal(295, 0.05, KELVIN.shape) + np.linspace(0, span_k, 640)
    counts = np.rint(kelvin / 0.01).astype(f"{order}u2")
    source = opened(A700, counts)
    np.testing.assert_array_equal(take(source, 1)[0].picture, counts)
    assert source.description.settings["byte_swapped"] == (order == ">")


def test_the_papers_preset_records_kelvin(opened, tmp_path):
    options = load_preset("paper").cameras[1].model_dump()
    source = opened(A65, np.rint(KELVIN / 0.04).astype(np.uint16), **options)
    record([source], tmp_path / "s", CaptureSettings(seconds=0.3))
    unit = Rig.load(tmp_path / "s" / "rig.yaml").cameras["thermal"].kelvin_per_count
    files = (tmp_path / "s" / "thermal").iterdir()
    errors = [np.abs(cv2.imread(str(f), cv2.IMREAD_UNCHANGED) * unit - KELVIN).max() for f in files]
    assert max(errors) < 0.0201


def test_settings_are_read_back(opened):
    settings = opened(A65, features={"ObjectEmissivity": 0.8}).description.settings
    expected = {"ObjectEmissivity": 0.8, "SensorGainMode": "HighGainMode", "PixelFormat": "Mono14"}
    assert expected.items() <= settings.items()


def test_the_counter_wraps_without_a_gap(opened):
    source = opened(A65, size=(16, 16), features={"Period": 2000})
    counters = np.array([frame.counter for frame in take(source, 200)])
    assert counters[-1] < counters[0]
    assert set(np.diff(counters) % source.description.counter_wrap) == {1}


def test_incomplete_buffers_are_never_delivered(opened, monkeypatch):
    source = opened(A65)
    start = source._camera.start

    def start_with_short_buffers():
        source._camera.set("Height", "1024")
        start()

    monkeypatch.setattr(genicam, "SILENCE_S", 0.3)
    monkeypatch.setattr(source._camera._arv, "arv_camera_get_payload", lambda *_: 640 * 512 * 2)
    monkeypatch.setattr(source._camera, "start", start_with_short_buffers)
    with pytest.raises(CameraError, match="no whole frame"):
        take(source, 1)


def test_only_thermal_features_make_a_thermal_camera(plug_in, opened):
    plug_in(A65)
    assert [device.streams for device in genicam.devices()] == [("thermal",)]
    plug_in("")
    assert [device.streams for device in genicam.devices()] == [()]
    with pytest.raises(CameraError, match="model: generic"):
        opened("")
    assert opened("", model="generic").description.cameras["thermal"].kelvin_per_count is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "other"}, "other: does not answer"),
        ({"rate_hz": 30}, "Leave out rate_hz"),
        ({"features": {"Emisivity": 1}}, "no feature Emisivity"),
        ({"features": {"SensorGainMode": "Middle"}}, "SensorGainMode can be Middle"),
        ({"features": {"ObjectEmissivity": "high"}}, "ObjectEmissivity"),
    ],
)
def test_options_that_the_camera_lacks(opened, options, message):
    with pytest.raises(CameraError, match=message):
        opened(A65, **options)
