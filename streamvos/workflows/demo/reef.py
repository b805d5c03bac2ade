"""An invented strip of reef, with known relief and known colonies."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from streamvos.core.types import Array

CELL_M = 0.002
WIDTH_M = 1.6
_PIGMENTS = ((150, 125, 70), (125, 130, 75), (165, 130, 95), (135, 105, 80), (150, 145, 85))


@dataclass(frozen=True)
class Colony:
    x_m: float
    y_m: float
    area_m2: float
    form: int
    """1 for brain coral, 2 for knobbly."""


@dataclass(frozen=True)
class Reef:
    """Rasters whose column is x and whose row is y, both over CELL_M. z is up."""

    rgb: Array
    height_m: Array
    forms: Array
    """0 on sand and rubble."""
    colonies: list[Colony]


def _noise(rng: Generator, shape: tuple[int, ...], wave_m: float) -> Array:
    """Smooth noise of unit spread."""
    step = max(1, round(wave_m / CELL_M / 4))
    coarse = rng.standard_normal((shape[0] // step + 2, shape[1] // step + 2), dtype=np.float32)
    band = cv2.GaussianBlur(coarse, (0, 0), 0.8) - cv2.GaussianBlur(coarse, (0, 0), 1.6)
    return cv2.resize(band / band.std(), None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)[: shape[0], : shape[1]]


def _lit(colour: Array, bumps_m: Array) -> Array:
    """Light from above and a little to one side, with the hollows darker."""
    slope_y, slope_x = np.gradient(bumps_m, CELL_M)
    facing = (1 + 0.35 * slope_x + 0.25 * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    hollow = (bumps_m - cv2.GaussianBlur(bumps_m, (0, 0), 5)) / 0.006
    return np.asarray(colour * (0.35 + 0.7 * facing + 0.3 * hollow.clip(-1, 0.6)).clip(0.15)[..., None])


def _bare_seabed(rng: Generator, shape: tuple[int, int]) -> tuple[Array, Array]:
    rubble = ((_noise(rng, shape, 0.9) + 0.4 * _noise(rng, shape, 0.12)) * 1.5).clip(0, 1)
    stones = (_noise(rng, shape, 0.05) + 0.5 * _noise(rng, shape, 0.02) - 1.8 + 1.8 * rubble).clip(0, 1.5)
    bumps = 0.004 * stones + 0.0006 * _noise(rng, shape, 0.04) + 0.0003 * _noise(rng, shape, 0.008)
    stony = (2 * stones).clip(0, 1)[..., None]
    rock = np.array((138, 130, 122), np.float32) + _noise(rng, shape, 0.04)[..., None] * np.array(
        (13, 2, 9), np.float32
    )
    colour = (1 - stony) * np.array((196, 190, 170), np.float32) + stony * rock
    colour *= (1 + 0.04 * _noise(rng, shape, 0.1) + 0.05 * rng.standard_normal(shape, dtype=np.float32))[..., None]
    return _lit(colour, bumps), 0.025 * _noise(rng, shape, 1.2) + 0.008 * rubble


def _grow(reef: Reef, rng: Generator, column: int, row: int, radius: int) -> None:
    reach = round(radius * 1.3) + 8
    box = np.s_[row - reach : row + reach + 1, column - reach : column + reach + 1]
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1].astype(np.float32)
    lobes = sum(rng.uniform(0, 0.16 / k) * np.cos(k * np.arctan2(y, x) + rng.uniform(0, 7)) for k in (2, 3, 5, 7))
    outward = np.hypot(x, y) / (radius * (1 + lobes))
    inside, form = outward < 1, int(rng.integers(1, 3))
    dome_m = 0.45 * radius * CELL_M * np.cos(np.minimum(outward / 1.1, 1) * np.pi / 2) ** 2
    pattern = _noise(rng, x.shape, 0.016 if form == 1 else 0.024)
    relief = 1 - np.abs(pattern).clip(0, 1.4) if form == 1 else pattern.clip(-0.8, 1.6)
    pigment = np.array(_PIGMENTS[rng.integers(len(_PIGMENTS))]) * rng.uniform(0.9, 1.1)
    tissue = _lit(pigment * (1 + 0.16 * relief[..., None]), dome_m + 0.0016 * relief)
    shade = 1 - 0.55 * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 4)
    reef.rgb[box] = np.where(inside[..., None], tissue, reef.rgb[box] * shade[..., None]).clip(0, 255)
    reef.height_m[box] += dome_m
    reef.forms[box][inside] = form
    reef.colonies.append(Colony(column * CELL_M, row * CELL_M, float(inside.sum()) * CELL_M**2, form))


def make_reef(length_m: float, seed: int = 0, colonies_per_m2: float = 14) -> Reef:
    """Colonies never touch, and they crowd in some stretches and thin out in others."""
    rng = np.random.default_rng(seed)
    shape = (round(WIDTH_M / CELL_M), round(length_m / CELL_M))
    colour, height_m = _bare_seabed(rng, shape)
    reef = Reef(colour.clip(0, 255).astype(np.uint8), height_m, np.zeros(shape, np.uint8), [])
    placed, phase = np.zeros((0, 3)), rng.uniform(0, 7)
    radii = np.sort(rng.uniform(0.2, 0.4, round(3 * colonies_per_m2 * length_m * WIDTH_M)) ** 2 / CELL_M)
    for radius in radii[::-1].astype(int).tolist():
        reach = round(radius * 1.3) + 9
        column, row = (int(rng.integers(reach, side - reach)) for side in shape[::-1])
        wanted = rng.random() < 0.55 + 0.45 * np.sin(column * CELL_M * 2.6 + phase)
        if wanted and (np.hypot(*(placed[:, :2] - (column, row)).T) > 1.18 * (placed[:, 2] + radius) + 10).all():
            _grow(reef, rng, column, row, radius)
            placed = np.vstack([placed, (column, row, radius)])
    return reef
