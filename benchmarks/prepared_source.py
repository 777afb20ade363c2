"""A live source that plays prepared frames at a camera's pace, and never waits for its reader."""

import itertools
import time

from mmsr.capture.source import CameraError, Description, Frame
from mmsr.simulate.recording import STREAMS


class PreparedSource:
    """Plays `count` frames of a simulation to and fro. Frames that fall due while the reader is
    more than a camera's own buffer behind are skipped, as the counter then shows."""

    def __init__(self, simulation, count, fail_after_s=None):
        self.description = Description("prepared frames", simulation.rig.cameras, simulated=True)
        self._period_s, self._fail_after_s = 1 / simulation.rate_hz, fail_after_s
        frames = [
            {stream: simulation.frame(stream, index * self._period_s) for stream in STREAMS}
            for index in range(count)
        ]
        self.prepared = frames + frames[-2:0:-1]

    def frames(self, stop):
        began_s = time.monotonic()
        for counter, pictures in enumerate(itertools.cycle(self.prepared)):
            due_s = counter * self._period_s
            wait_s = began_s + due_s - time.monotonic()
            if stop.wait(wait_s):
                return
            if self._fail_after_s and due_s > self._fail_after_s:
                raise CameraError("prepared frames: the cable came out. Plug it in.")
            if wait_s > -16 * self._period_s:
                for stream, picture in pictures.items():
                    yield Frame(stream, picture.copy(), due_s, counter)

    def close(self):
        self.prepared = []
