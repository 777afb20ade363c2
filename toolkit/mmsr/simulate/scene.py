"""Furnished rooms from a seed, and what a perfect camera sees in them."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmsr.simulate.textures import SIDE, heat, paint
from mmsr.simulate.tracing import BALL, BOX, CYLINDER, ROOM, trace

ROOM_K = 294.0
_FLOOR_M, _BACK_M = 1.0, 2.9


@dataclass(frozen=True)
class View:
    """What each ray hits. All are H×W; `texels` are the x and y in the scene's textures."""

    depth_m: np.ndarray
    solid: np.ndarray
    texels: tuple[np.ndarray, np.ndarray]
    facing: np.ndarray
    light: np.ndarray


@dataclass(frozen=True)
class Scene:
    """N solids (see `tracing`), with their textures stacked in one column.

    `sway_m` is N×3: how far each solid swings to and fro, once every four seconds.
    """

    solids: np.ndarray
    paint: np.ndarray
    heat_k: np.ndarray
    sway_m: np.ndarray

    def swayed_m(self, time_s: float) -> np.ndarray:
        """N×3: how far each solid is from its resting place."""
        return self.sway_m * np.sin(np.pi / 2 * time_s)

    def view(self, rays: np.ndarray, world_from_camera: np.ndarray, time_s: float = 0.0) -> View:
        """Cast H×W×3 rays whose z is 1."""
        solids = self.solids.copy()
        solids[:, 1:4] += self.swayed_m(time_s)
        depth, solid, across, down, facing, light = trace(solids, rays, world_from_camera)
        index = solid.astype(np.intp)
        extent = np.maximum(solids[:, 4:7].max(axis=1), 0.4)
        density = ((SIDE / 2 - 2) / extent).astype(np.float32)[index]
        texels = (across * density + SIDE / 2, down * density + (solid + 0.5) * SIDE)
        return View(depth, index, texels, facing, light)

    def colour(self, view: View) -> np.ndarray:
        """H×W×3 float32 RGB, 0 to 255."""
        shade = 0.55 + 0.5 * view.light
        return cv2.remap(self.paint, *view.texels, cv2.INTER_LINEAR) * cv2.merge([shade] * 3)

    def kelvin(self, view: View) -> np.ndarray:
        """H×W float32."""
        return cv2.remap(self.heat_k, *view.texels, cv2.INTER_LINEAR)


def furnished_room(seed: int, *, mover: bool = False) -> Scene:
    """A desk, shelves and clutter, 0.5 to 3 m in front of the origin.

    Posters and print have no thermal edge; pipes and spots under the paint have no visible one.
    `mover` adds a warm, person-sized body that walks to and fro.
    """
    rng = np.random.default_rng([seed, 1])
    solids: list[list[float]] = []
    paints, heats = [], []

    def add(solid: list[float], above_k: float, marks: int = 0, spots: int = 0) -> None:
        solids.append(solid)
        paints.append(paint(rng, marks))
        heats.append(heat(rng, ROOM_K + above_k, spots))

    def clutter(x: float, base: float, z: float, size: float) -> None:
        kind = int(rng.choice([BOX, BOX, BALL, CYLINDER]))
        half = size * rng.uniform(0.55, 1.3, 3) * [1, 1.3, 1]
        if kind != BOX:
            half[2] = half[0]
        if kind == BALL:
            half[1] = half[0]
        above_k = rng.choice([rng.uniform(-6, -2), rng.uniform(2, 7), rng.uniform(7, 20)])
        solid = [kind, x, base - half[1], z, *half, rng.uniform(-0.7, 0.7)]
        add(solid, above_k, int(rng.choice([0, 30, 120])), int(rng.choice([0, 0, 12])))

    add([ROOM, 0, _FLOOR_M - 1.3, _BACK_M - 2.2, 2.1, 1.3, 2.2, 0], 0, 25, 10)
    desk_x, desk_y = rng.uniform(-0.25, 0.25), rng.uniform(0.3, 0.38)
    add([BOX, desk_x, desk_y + 0.02, 1.0, 0.75, 0.02, 0.45, 0], 1.2, 40, 5)
    for x, z in ((-0.7, 0.6), (0.7, 0.6), (-0.7, 1.4), (0.7, 1.4)):
        leg = (_FLOOR_M - desk_y - 0.04) / 2
        add([CYLINDER, desk_x + x, _FLOOR_M - leg, z, 0.025, leg, 0.025, 0], -1.5)
    for x in np.linspace(-0.6, 0.6, 7):
        z = rng.uniform(0.65, 1.35)
        clutter(desk_x + x + rng.uniform(-0.05, 0.05), desk_y, z, 0.035 + 0.04 * z)
    for x in np.linspace(-1.7, 1.7, 6):
        clutter(x + rng.uniform(-0.15, 0.15), _FLOOR_M, rng.uniform(1.9, 2.3), 0.27)
    for y in (rng.uniform(-0.5, -0.3), rng.uniform(0.05, 0.25)):
        x0 = rng.uniform(-0.7, 0.7)
        add([BOX, x0, y + 0.015, _BACK_M - 0.17, 1.1, 0.015, 0.17, 0], 2)
        for x in np.linspace(-1, 1, 7):
            clutter(x0 + x + rng.uniform(-0.05, 0.05), y, _BACK_M - 0.18, 0.095)
    for x in rng.uniform(-1.8, 1.8, 3):
        add([BOX, x, rng.uniform(-0.95, -0.3), _BACK_M, 0.22, 0.3, 0.004, 0], 0, 150)
    for side in (-1, 1):
        y, z = rng.uniform(-0.3, 0.2), rng.uniform(1.2, 2.2)
        add([BOX, 2.0 * side, y, z, 0.1, 0.35, 0.4, 0], rng.uniform(3, 12), 60, 15)
    if mover:
        add([CYLINDER, 0, 0.2, 1.7, 0.16, 0.8, 0.16, 0], 12, 200, 20)
    sway = np.zeros((len(solids), 3))
    sway[-1, 0] = 0.5 * mover
    return Scene(np.array(solids), np.vstack(paints), np.vstack(heats), sway)


def bare_wall(seed: int) -> Scene:
    """One plain wall 1.2 m ahead. Only its heat has a pattern, so depth cannot track along it."""
    rng = np.random.default_rng([seed, 2])
    solids = np.array([[ROOM, 0, 0, -1.3, 2.5, 2.5, 2.5, 0]])
    plain = np.full((SIDE, SIDE, 3), 190, np.uint8)
    return Scene(solids, plain, heat(rng, ROOM_K, 500), np.zeros((1, 3)))
