"""Shaded scenes over the factors of 3dshapes, rendered here. They are not 3dshapes' images."""

import functools
import itertools

import numpy as np

from emcomm_envs.worlds.factors import N_VALUES, SIDE, FactorWorld
from emcomm_envs.worlds.holding_out import HeldOut, SplitSeed, TestFraction

_FLOORS = [(200, 70, 60), (190, 180, 70), (70, 165, 95), (85, 105, 200)]
_WALLS = [(235, 160, 90), (150, 215, 140), (120, 195, 230), (205, 140, 220)]
_OBJECTS = [(255, 40, 90), (255, 235, 40), (30, 240, 210), (130, 70, 255)]
_SCALES = (0.5, 0.65, 0.8, 0.95)
_DEGREES = (-36, -12, 12, 36)
_LIGHT = np.array([0.45, 0.75, -0.48], np.float32)
_WALL_DISTANCE = 4.0


class ScenesWorld(FactorWorld):
    name = "scenes"

    def __init__(
        self,
        test_fraction: TestFraction = None,
        split_seed: SplitSeed = 0,
        hold_out: HeldOut = None,
    ) -> None:
        super().__init__(_render_all(), test_fraction, split_seed, hold_out)


@functools.cache
def _render_all() -> np.ndarray:
    palettes = np.array(list(itertools.product(_FLOORS, _WALLS, _OBJECTS)), np.uint16)
    geometries = itertools.product(_SCALES, range(N_VALUES), _DEGREES)
    images = np.empty((len(palettes), N_VALUES**3, SIDE * SIDE, 3), np.uint8)
    for i, geometry in enumerate(geometries):
        surface, brightness = _trace(*geometry)
        images[:, i] = palettes.take(surface, axis=1) * brightness[:, None] >> 8
    return images.reshape(-1, SIDE, SIDE, 3)


def _distance(points: np.ndarray, scale: float, shape: int) -> np.ndarray:
    """To a cube, cylinder, sphere or cone on the floor. Never too large, as ray marching needs."""
    x, y, z = points[..., 0], points[..., 1] - scale, points[..., 2]
    radius, slab = np.sqrt(x * x + z * z), np.abs(y) - scale
    if shape == 0:
        return np.maximum(np.maximum(np.abs(x), np.abs(z)) - 0.85 * scale, slab)
    if shape == 1:
        return np.maximum(radius - 0.7 * scale, slab)
    if shape == 2:
        return np.sqrt(radius * radius + y * y) - scale
    return np.maximum(0.89 * (radius + (y - scale) / 2), slab)


def _trace(scale: float, shape: int, degrees: int) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, whether it shows floor, wall or object, and its brightness out of 256."""
    turn = np.radians(degrees)
    sideways = np.array([np.cos(turn), 0, np.sin(turn)])
    eye = 4.5 * np.array([np.sin(turn), 0, -np.cos(turn)]) + (0, 2.2, 0)
    ahead = (0, 0.8, 0) - eye
    ahead /= np.linalg.norm(ahead)
    across, down = (
        0.4 * axis.reshape(-1, 1) for axis in np.meshgrid(*[np.linspace(-1, 1, SIDE)] * 2)
    )
    rays = ahead + across * sideways - down * np.cross(ahead, sideways)
    rays = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).astype(np.float32)
    eye = eye.astype(np.float32)

    to_floor = eye[1] / np.maximum(-rays[:, 1], 1e-6)
    to_wall = (_WALL_DISTANCE - eye[2]) / rays[:, 2]
    spots = eye + rays * np.minimum(to_floor, to_wall)[:, None]
    surface = (to_wall < to_floor).astype(np.int64)
    # Tiles and stripes show the camera's turn, even around a sphere.
    pattern = (np.floor(spots[:, 0] / 1.5) + (surface == 0) * np.floor(spots[:, 2] / 1.5)) % 2
    shadow = np.exp(-3 * np.maximum(_distance(spots + np.array([0.3, 0.3, -0.3]), scale, shape), 0))
    brightness = (0.78 + 0.2 * pattern) * (1 - 0.55 * shadow)

    depth = np.full(len(rays), 2.5, np.float32)
    for _ in range(20):
        gap = _distance(eye + rays * depth[:, None], scale, shape)
        depth = np.minimum(depth + gap, 10)
    hit = gap < 0.01
    touched = eye + rays[hit] * depth[hit, None]
    nudges = 0.02 * np.eye(3, dtype=np.float32)[:, None]
    normals = (
        _distance(touched + nudges, scale, shape) - _distance(touched - nudges, scale, shape)
    ).T
    facing = normals @ _LIGHT / np.maximum(np.linalg.norm(normals, axis=1), 1e-9)
    surface[hit], brightness[hit] = 2, 0.4 + 0.6 * np.maximum(facing, 0)
    return surface, (255 * brightness).astype(np.uint16)
