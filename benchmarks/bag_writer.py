"""Bags written by rosbags' own writers, for tests and benchmarks."""

import heapq
from contextlib import contextmanager

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from mmsr.formats.images import encode_picture, read_picture

STORES = {True: get_typestore(Stores.ROS1_NOETIC), False: get_typestore(Stores.ROS2_HUMBLE)}
STORES[True].register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)
TOPICS = {
    "depth": ("/camera/depth/image_raw", "16UC1"),
    "visible": ("/camera/color/image_raw", "rgb8"),
    "thermal": ("/thermal/image_raw", "mono16"),
}


class BagWriter:
    """Messages arrive at a steady pace that has nothing to do with their headers."""

    def __init__(self, writer, ros1):
        self._writer, self._ros1, self._store = writer, ros1, STORES[ros1]
        self._connections, self._arrival_ns = {}, 5 * 10**9

    def image(self, topic, time_s, values, encoding, frame="", padding=0):
        rows = np.ascontiguousarray(values).view(np.uint8).reshape(len(values), -1)
        rows = np.pad(rows, [(0, 0), (0, padding)], constant_values=77)
        size, big = values.shape[:2], values.dtype.byteorder == ">"
        fields = *size, encoding, big, rows.shape[1], rows.ravel()
        self._write(topic, "sensor_msgs/Image", self._header(time_s, frame), *fields)

    def compressed(self, topic, time_s, content, encoding, frame=""):
        header, data = self._header(time_s, frame), np.frombuffer(content, np.uint8)
        self._write(topic, "sensor_msgs/CompressedImage", header, encoding, data)

    def info(self, topic, camera, frame="", matrix=None, rectified=None, binning=0):
        matrix = camera.matrix if matrix is None else matrix
        projection = np.column_stack([matrix if rectified is None else rectified, np.zeros(3)])
        lens = np.array(camera.distortion, float), matrix.ravel(), np.eye(3).ravel()
        roi = self._make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = *camera.shape, "plumb_bob", *lens, projection.ravel(), binning, binning, roi
        self._write(topic, "sensor_msgs/CameraInfo", self._header(0, frame), *fields)

    def transform(self, parent, child, parent_from_child, topic="/tf_static"):
        turn = Rotation.from_matrix(parent_from_child[:3, :3]).as_quat()
        pose = self._make(
            "geometry_msgs/Transform",
            self._make("geometry_msgs/Vector3", *parent_from_child[:3, 3]),
            self._make("geometry_msgs/Quaternion", *turn),
        )
        stamped = self._make("geometry_msgs/TransformStamped", self._header(0, parent), child, pose)
        self._write(topic, "tf2_msgs/TFMessage", [stamped])

    def rig(self, rig):
        for name, (topic, _) in TOPICS.items():
            self.info(topic.replace("image_raw", "camera_info"), rig.camera(name), name)
            self.transform("base", name, rig.transform("visible", name))

    def frame(self, stream, time_s, picture, compressed=False):
        topic, encoding = TOPICS[stream]
        if not compressed:
            self.image(topic, time_s, picture, encoding, stream)
        elif stream == "depth":
            content = bytes(12) + encode_picture(picture, ".png")
            self.compressed(
                f"{topic}/compressedDepth", time_s, content, "16UC1; compressedDepth", stream
            )
        else:
            kind = "jpeg" if stream == "visible" else "png"
            content = encode_picture(picture, ".jpg" if stream == "visible" else ".png")
            self.compressed(
                f"{topic}/compressed", time_s, content, f"{encoding}; {kind} compressed", stream
            )

    def session(self, session):
        self.rig(session.rig)
        streams = [
            [(time_s, name, file) for time_s, file in zip(own.times_s, own.files, strict=True)]
            for name, own in session.streams.items()
        ]
        for time_s, name, file in heapq.merge(*streams):
            self.frame(name, time_s, read_picture(file))

    def _make(self, kind, *fields):
        return self._store.types[kind.replace("/", "/msg/")](*fields)

    def _header(self, time_s, frame):
        stamp = self._make("builtin_interfaces/Time", int(time_s), round(time_s % 1 * 1e9))
        return self._make("std_msgs/Header", *[0] * self._ros1, stamp, frame)

    def _write(self, topic, kind, *fields):
        message, kind = self._make(kind, *fields), kind.replace("/", "/msg/")
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store
            )
        serialise = self._store.serialize_ros1 if self._ros1 else self._store.serialize_cdr
        self._arrival_ns += 10**6
        self._writer.write(self._connections[topic], self._arrival_ns, serialise(message, kind))


@contextmanager
def write_bag(path, kind="ros1"):
    """`kind` is `ros1`, `sqlite3` or `mcap`, and after a hyphen its compression."""
    storage, _, compression = kind.upper().partition("-")
    if storage == "ROS1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    with writer:
        yield BagWriter(writer, storage == "ROS1")
