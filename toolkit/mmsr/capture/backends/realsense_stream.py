"""Frames from RealSense sensors.

Sensors are read directly: the SDK's pipeline drops and repeats frames to make matching sets.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import Any

import cv2
import numpy as np

from mmsr.capture.source import CameraError, Description, Frame

SILENCE_S = 10.0
HARDWARE_WRAP_S = 2**32 / 1e6
_POLL_S = 0.1
_TO_RGB = {
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "yuyv": cv2.COLOR_YUV2RGB_YUYV,
    "uyvy": cv2.COLOR_YUV2RGB_UYVY,
}


@dataclass(frozen=True)
class Stream:
    """One of the SDK's sensors, and one of its video profiles."""

    sensor: Any
    profile: Any

    @property
    def size(self) -> tuple[int, int]:
        return self.profile.width(), self.profile.height()

    @property
    def mode(self) -> str:
        return f"{self.size[0]}×{self.size[1]} at {self.profile.fps()}"


class RealSenseSource:
    """Running sensors. Closing it stops them and then closes `undo`."""

    def __init__(
        self,
        streams: Mapping[str, Stream],
        description: Description,
        undo: ExitStack,
        playback: Any = None,
    ) -> None:
        self.description, self._undo, self._playback = description, undo, playback
        self._names = {stream.profile.stream_type(): name for name, stream in streams.items()}
        self._queue: Queue[tuple[Frame, str] | Exception] = Queue(32)
        self._closed = Event()
        try:
            self._start(streams)
            first = self._next(self._closed)
            if first is None:
                raise CameraError(f"{description.name}: holds no frames. Record it again.")
        except BaseException:
            self.close()
            raise
        self._first, self._domain = first
        self.description = replace(
            description,
            settings={**description.settings, "timestamp_domain": self._domain},
            clock_wrap_s=HARDWARE_WRAP_S if self._domain == "hardware_clock" else None,
            counter_wrap=2**32,
        )

    def frames(self, stop: Event) -> Iterator[Frame]:
        if self.description.live:
            for _ in range(self._queue.qsize()):  # these came before anybody asked
                self._queue.get()
        else:
            yield self._first
        seen = dict.fromkeys(self._names.values(), time.monotonic())
        while item := self._next(stop):
            frame, domain = item
            seen[frame.stream] = time.monotonic()
            quiet = min(seen, key=seen.__getitem__)
            if self.description.live and seen[frame.stream] - seen[quiet] > SILENCE_S:
                raise CameraError(
                    f"{self.description.name}: no frame of {quiet} for {SILENCE_S:g} s. "
                    "Connect it straight to a USB 3 port."
                )
            if domain == self._domain:
                yield frame
            elif self.description.live:
                yield replace(frame, device_s=None)
            else:
                raise CameraError(
                    f"{self.description.name}: mixes the clocks {self._domain} and {domain}, so "
                    "its frames cannot be matched. Record it again with one clock for all streams."
                )

    def close(self) -> None:
        self._closed.set()
        self._undo.close()

    def _start(self, streams: Mapping[str, Stream]) -> None:
        sensors: dict[str, list[Stream]] = {}
        for stream in streams.values():
            sensors.setdefault(stream.sensor.name, []).append(stream)
        for group in sensors.values():
            group[0].sensor.open([stream.profile for stream in group])
            self._undo.callback(_release, group[0].sensor)
        if self._playback is not None:
            self._playback.pause()  # or the file runs ahead of the sensor that starts last
        for group in sensors.values():
            group[0].sensor.start(self._receive)
        if self._playback is not None:
            # `resume` can wait on frames that are themselves waiting for room in the queue.
            resuming = Thread(target=self._playback.resume, daemon=True)
            resuming.start()
            self._undo.callback(resuming.join)

    def _receive(self, frame: Any) -> None:
        """On the SDK's threads. A file waits for room; a camera leaves a gap in its counter."""
        name = self._names.get(frame.profile.stream_type())
        if name is None:
            return
        item: tuple[Frame, str] | Exception
        try:
            copy = Frame(name, _picture(frame), frame.timestamp / 1000, frame.frame_number)
            item = copy, frame.frame_timestamp_domain.name
        except Exception as error:  # the SDK would swallow it
            item = error
        while not self._closed.is_set():
            with suppress(Full):
                self._queue.put(item, not self.description.live, _POLL_S)
                return
            if self.description.live:
                return

    def _next(self, stop: Event) -> tuple[Frame, str] | None:
        deadline = time.monotonic() + SILENCE_S
        while not stop.is_set():
            ended = self._playback is not None and self._playback.current_status().name == "stopped"
            try:
                item = self._queue.get(timeout=_POLL_S)
            except Empty:
                if ended:
                    break
                if time.monotonic() < deadline:
                    continue
                item = TimeoutError(f"no frame for {SILENCE_S:g} s")
            if isinstance(item, Exception):
                remedy = "Check its cable." if self.description.live else "Is the file whole?"
                raise CameraError(f"{self.description.name}: {item}. {remedy}") from item
            return item
        return None


def _picture(frame: Any) -> np.ndarray:
    """A copy: a view would keep the frame from the SDK's small pool."""
    data, layout = np.asarray(frame.get_data()), frame.profile.format().name
    if layout not in _TO_RGB:
        return data.copy()
    return cv2.cvtColor(data.view(np.uint8).reshape(*data.shape[:2], -1), _TO_RGB[layout])


def _release(sensor: Any) -> None:
    for step in sensor.stop, sensor.close:
        with suppress(RuntimeError):  # it is unplugged, or never started
            step()
