"""A bag's messages as objects, by rosbags' definitions of the few types that matter."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mmsr.capture.bags.storage import BagFile, Topic, Wanted
from mmsr.session.layout import bag_files

_TRANSFORMS = "tf2_msgs/msg/TFMessage"
_TYPES = {
    "Image": "sensor_msgs/msg/Image",
    "CompressedImage": "sensor_msgs/msg/CompressedImage",
    "CameraInfo": "sensor_msgs/msg/CameraInfo",
    "TFMessage": _TRANSFORMS,
    "tfMessage": _TRANSFORMS,
}


class Bag:
    """A file, or the folder of a recording that is split into several."""

    def __init__(self, path: Path) -> None:
        self.path, self._files = path, [BagFile(file) for file in bag_files(path) or [path]]

    @property
    def share(self) -> float:
        """How much has been read, from 0 to 1."""
        return sum(file.share for file in self._files) / len(self._files)

    @property
    def broken(self) -> list[Path]:
        """The files that have proved to be cut short or damaged."""
        return [file.path for file in self._files if not file.whole]

    def messages(self, wanted: Wanted) -> Iterator[tuple[Topic, Any]]:
        """Pictures, calibrations and transforms, in the order of recording."""

        def readable(topic: Topic) -> bool:
            return topic.kind in _TYPES and topic.encoding in ("ros1", "cdr") and wanted(topic)

        for file in self._files:
            file.share = 0.0
        for file in self._files:
            for topic, data in file.messages(readable):
                store = _typestore(topic.encoding)
                read = store.deserialize_ros1 if topic.encoding == "ros1" else store.deserialize_cdr
                try:
                    message = read(data, _TYPES[topic.kind])
                except SerdeError:
                    file.whole = False
                    continue
                yield topic, message
            file.share = 1.0


def stamp_s(message: Any) -> float:
    """The time in a message's header."""
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


@cache
def _typestore(encoding: str) -> Typestore:
    if encoding == "cdr":
        return get_typestore(Stores.ROS2_HUMBLE)
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TRANSFORMS))
    return store
