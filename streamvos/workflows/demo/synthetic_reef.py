"""Generates a procedural strip of reef, with known relief and known colonies.

Its numbers only shape the scene. The order of the random draws is part of what a seed stands for.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from streamvos.core.types import Array

CELL_M = 0.002
WIDTH_M = 1.6
_BRAIN, _KNOBBLY = 1, 2
_SAND_RGB = np.array((196, 190, 170), np.float32)
_ROCK_RGB = np.array((138, 130, 122), np.float32)
_ROCK_MOTTLE_RGB = np.array((13, 2, 9), np.float32)
_CORAL_RGBS = ((150, 125, 70), (125, 130, 75), (165, 130, 95), (135, 105, 80), (150, 145, 85))


@dataclass(frozen=True)
class Colony:
    """One coral colony's centre, planar area and growth form."""

    x_m: float
    y_m: float
    area_m2: float
    form: int
    """1 for brain coral, 2 for knobbly."""


@dataclass(frozen=True)
class Reef:
    """A textured height field, as rasters of CELL_M cells. Columns run along x, rows along y, and z is up."""

    rgb: Array
    height_m: Array
    forms: Array
    """The growth form of the colony in each cell, and 0 on sand and rubble."""
    colonies: list[Colony]


def _noise(rng: Generator, shape: tuple[int, ...], wavelength_m: float) -> Array:
    """Draws band-pass noise (a difference of Gaussians) of unit standard deviation."""
    rows, columns = shape
    step = max(1, round(wavelength_m / CELL_M / 4))
    white = rng.standard_normal((rows // step + 2, columns // step + 2), dtype=np.float32)
    band = cv2.GaussianBlur(white, (0, 0), 0.8) - cv2.GaussianBlur(white, (0, 0), 1.6)
    return cv2.resize(band / band.std(), None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)[:rows, :columns]


def _shade(albedo: Array, bumps_m: Array) -> Array:
    """Applies Lambertian light from above and a little to one side, with ambient occlusion in the hollows."""
    slope_y, slope_x = np.gradient(bumps_m, CELL_M)
    diffuse = (1 + 0.35 * slope_x + 0.25 * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    prominence = (bumps_m - cv2.GaussianBlur(bumps_m, (0, 0), 5)) / 0.006
    brightness = (0.35 + 0.7 * diffuse + 0.3 * prominence.clip(-1, 0.6)).clip(0.15)
    return np.asarray(albedo * brightness[..., None])


def _bare_seabed(rng: Generator, shape: tuple[int, int]) -> Reef:
    """Makes gently rolling sand, with fields of rubble and no colonies."""
    rubble = ((_noise(rng, shape, 0.9) + 0.4 * _noise(rng, shape, 0.12)) * 1.5).clip(0, 1)
    stones = (_noise(rng, shape, 0.05) + 0.5 * _noise(rng, shape, 0.02) - 1.8 + 1.8 * rubble).clip(0, 1.5)
    bumps_m = 0.004 * stones + 0.0006 * _noise(rng, shape, 0.04) + 0.0003 * _noise(rng, shape, 0.008)

    rock_share = (2 * stones).clip(0, 1)[..., None]
    rock_rgb = _ROCK_RGB + _noise(rng, shape, 0.04)[..., None] * _ROCK_MOTTLE_RGB
    albedo = (1 - rock_share) * _SAND_RGB + rock_share * rock_rgb
    grain = 1 + 0.04 * _noise(rng, shape, 0.1) + 0.05 * rng.standard_normal(shape, dtype=np.float32)
    albedo *= grain[..., None]

    rgb = _shade(albedo, bumps_m).clip(0, 255).astype(np.uint8)
    height_m = 0.025 * _noise(rng, shape, 1.2) + 0.008 * rubble
    return Reef(rgb, height_m, forms=np.zeros(shape, np.uint8), colonies=[])


def _colony_extent(radius: int) -> int:
    """Gives the cells from a colony's centre that its lobes and shadow can reach."""
    return round(radius * 1.3) + 8


def _add_colony(reef: Reef, rng: Generator, column: int, row: int, radius: int) -> None:
    """Draws a lobed dome of coral into the reef, with its shadow. The radius is in cells."""
    extent = _colony_extent(radius)
    box = np.s_[row - extent : row + extent + 1, column - extent : column + extent + 1]
    y, x = np.mgrid[-extent : extent + 1, -extent : extent + 1].astype(np.float32)

    angle = np.arctan2(y, x)
    lobes = sum(rng.uniform(0, 0.16 / count) * np.cos(count * angle + rng.uniform(0, 7)) for count in (2, 3, 5, 7))
    relative_radius = np.hypot(x, y) / (radius * (1 + lobes))
    inside = relative_radius < 1
    dome_m = 0.45 * radius * CELL_M * np.cos(np.minimum(relative_radius / 1.1, 1) * np.pi / 2) ** 2

    form = int(rng.integers(_BRAIN, _KNOBBLY + 1))
    if form == _BRAIN:
        relief = 1 - np.abs(_noise(rng, x.shape, 0.016)).clip(0, 1.4)
    else:
        relief = _noise(rng, x.shape, 0.024).clip(-0.8, 1.6)
    pigment = np.array(_CORAL_RGBS[rng.integers(len(_CORAL_RGBS))]) * rng.uniform(0.9, 1.1)
    tissue = _shade(pigment * (1 + 0.16 * relief[..., None]), dome_m + 0.0016 * relief)
    shadow = 1 - 0.55 * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 4)

    reef.rgb[box] = np.where(inside[..., None], tissue, reef.rgb[box] * shadow[..., None]).clip(0, 255)
    reef.height_m[box] += dome_m
    reef.forms[box][inside] = form
    reef.colonies.append(Colony(column * CELL_M, row * CELL_M, float(inside.sum()) * CELL_M**2, form))


def make_reef(length_m: float, seed: int = 0, colonies_per_m2: float = 14) -> Reef:
    """Generates a reef, placing colonies by rejection sampling, largest first.

    Colonies never touch, and they crowd in some stretches and thin out in others.
    """
    rng = np.random.default_rng(seed)
    rows = round(WIDTH_M / CELL_M)
    columns = round(length_m / CELL_M)
    reef = _bare_seabed(rng, (rows, columns))

    density_phase = rng.uniform(0, 7)
    attempts = round(3 * colonies_per_m2 * length_m * WIDTH_M)
    radii = np.sort(rng.uniform(0.2, 0.4, attempts) ** 2 / CELL_M)
    placed_centres = np.zeros((0, 2))
    placed_radii = np.zeros(0)
    for radius in radii[::-1].astype(int).tolist():
        margin = _colony_extent(radius) + 1
        column = int(rng.integers(margin, columns - margin))
        row = int(rng.integers(margin, rows - margin))
        density = 0.55 + 0.45 * np.sin(column * CELL_M * 2.6 + density_phase)
        if rng.random() >= density:
            continue
        distances = np.hypot(*(placed_centres - (column, row)).T)
        if (distances > 1.18 * (placed_radii + radius) + 10).all():
            _add_colony(reef, rng, column, row, radius)
            placed_centres = np.vstack([placed_centres, (column, row)])
            placed_radii = np.append(placed_radii, radius)
    return reef
