"""Paints algae, seagrass, sponges and cobble, as examples of seabed that is not coral.

Sprites are stamped onto a colour image and a height field, which is then lit: Lambertian shading, ambient occlusion,
cast shadows, silt and depth blur. The numbers here describe what the organisms look like; none was fitted to a site.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from streamvos.core.types import Array, Size

KINDS = {
    "sheet algae": "algae",
    "kelp": "algae",
    "seagrass": "algae",
    "fronds": "algae",
    "turf": "algae",
    "coralline algae": "algae",
    "sponge": "other life",
    "cobble": "rubble",
}
"""Each kind that can be painted, and its benthic class."""

_Palette = Sequence[tuple[int, int, int]]
_GREENS = ((70, 125, 40), (45, 90, 45), (115, 155, 60), (40, 100, 70), (135, 160, 105))
_BROWNS = ((115, 85, 35), (80, 60, 30), (145, 120, 50), (100, 100, 45), (150, 130, 85))
_REDS = ((125, 45, 50), (90, 35, 45), (155, 80, 80), (130, 70, 50))
_PINKS = ((195, 125, 145), (160, 110, 150), (125, 55, 70), (205, 160, 170), (160, 80, 85), (135, 100, 120))
_SPONGES = ((225, 115, 35), (215, 180, 55), (125, 70, 140), (190, 60, 40), (205, 140, 70), (150, 75, 85))
_STONES = ((125, 125, 120), (85, 88, 90), (150, 140, 120), (110, 100, 80), (175, 170, 160), (105, 102, 85))
_SILTS = ((170, 160, 135), (130, 125, 105), (195, 190, 175))

_ROCK_CONTRAST = {"coralline algae": 0.33, "sponge": 0.15, "cobble": 0.2}
"""For the kinds that take their grain from a photograph of rock, its standard deviation as a share of the mean."""
_MIN_COVER = 0.1
_SPRITE_PX = 128
_MAX_STAMPS = 120
"""More would allow smaller organisms over a whole view, and take longer."""
_ACROSS, _ALONG = np.meshgrid(*[np.linspace(-1, 1, _SPRITE_PX, dtype=np.float32)] * 2)


@dataclass
class _Bed:
    """A patch of seabed before it is lit."""

    surface: Array
    """Float32 (height, width, 4): red, green, blue, and elevation in pixels."""
    painted: Array
    """Uint8 (height, width): 1 where something lies."""
    places: Array
    """(n, 2): x and y of the points where things may grow."""
    share: float
    """How much of the view those points stand for."""

    @property
    def size(self) -> Size:
        return self.painted.shape[1], self.painted.shape[0]

    @property
    def span_px(self) -> float:
        """The side of a square as large as the view."""
        return float(np.sqrt(self.painted.size))


def draw_patch(
    kind: str, size: Size, fronds: Sequence[Array], rng: Generator, rocks: Sequence[Array] = ()
) -> tuple[Array, Array]:
    """Paints one of `KINDS` over 10% to 100% of a view, in its colours under white lamps.

    Gives float32 RGB from 0 to 1, (height, width, 3), and a bool mask of what was painted. `fronds` are RGBA uint8
    cut-outs of plants; without any, all fronds are drawn. `rocks` are RGB uint8 photographs of rock or rubble, which
    lend their light and shade to crusts, sponges and stones.
    """
    if kind not in KINDS:
        raise ValueError(f"Cannot paint {kind!r}. The kinds are: {', '.join(KINDS)}.")
    bed = _bare_bed(size, rng)
    while bed.painted.mean() < _MIN_COVER:
        if kind == "fronds":
            _grow_fronds(bed, fronds, rng)
        else:
            _PAINTERS[kind](bed, rng)
    if bed.share == 1 and bed.painted.mean() > 0.8:
        bed.painted[:] = 1  # a closed stand, with only shadow in its gaps
    if len(rocks) and kind in _ROCK_CONTRAST:
        _emboss(bed, _pick(rocks, rng), _ROCK_CONTRAST[kind], rng)
    return _photograph(bed, rng), bed.painted.astype(bool)


def _noise(size: Size, cells: float, rng: Generator, octaves: int = 1, gain: float = 0.5) -> Array:
    """Makes fractal value noise of about unit variance, whose coarsest octave is `cells` wide."""
    width, height = size
    total = np.zeros((2, 2), np.float32)
    for octave in range(octaves):
        columns = int(np.clip(cells * 2**octave, 2, max(width, 2)))
        rows = max(2, columns * height // width)
        total = cv2.resize(total, (columns, rows), interpolation=cv2.INTER_CUBIC)
        total += rng.standard_normal((rows, columns), dtype=np.float32) * gain**octave
    total /= total.std()
    return cv2.resize(total, size, interpolation=cv2.INTER_CUBIC)


def _sprite_noise(cells: float, rng: Generator, octaves: int = 1, gain: float = 0.5) -> Array:
    return _noise((_SPRITE_PX, _SPRITE_PX), cells, rng, octaves, gain)


def _pick(choices: Sequence[Array], rng: Generator) -> Array:
    return choices[int(rng.integers(len(choices)))]


def _colour(palette: _Palette, rng: Generator) -> Array:
    return (rng.choice(np.array(palette)) / 255 * rng.normal(1, 0.035, 3)).astype(np.float32)


def _algal_colours(rng: Generator) -> list[Array]:
    """Picks the colours of a stand of algae: mostly those of one group, and one of any."""
    group = (_GREENS, _BROWNS, _REDS)[rng.choice(3, p=(0.42, 0.3, 0.28))]
    return [_colour(group, rng)] * 4 + [_colour(group, rng), _colour(_GREENS + _BROWNS + _REDS, rng)]


def _bare_bed(size: Size, rng: Generator) -> _Bed:
    """Chooses a ragged region of the view for things to grow in."""
    share = min(1.0, rng.uniform(0.15, 1.35))
    width, height = size
    field = _noise((width // 4 + 2, height // 4 + 2), rng.uniform(2, 6), rng, 4)
    places = np.argwhere(field >= np.quantile(field, 1 - share))[:, ::-1] * 4
    places = np.minimum(places, (width - 1, height - 1))
    surface = cv2.merge([np.full((height, width), level, np.float32) for level in (0.2, 0.19, 0.14, 0)])
    return _Bed(surface, np.zeros((height, width), np.uint8), places, share)


def _emboss(bed: _Bed, rock: Array, contrast: float, rng: Generator) -> None:
    """Multiplies the bed's colours by the light and shade of a randomly placed photograph."""
    grey = cv2.cvtColor(rock, cv2.COLOR_RGB2GRAY).astype(np.float32)
    mean, deviation = (value.item() for value in cv2.meanStdDev(grey))
    shade = np.maximum(1 + (grey - mean) * (contrast * rng.uniform(0.6, 1.3) / max(deviation, 1)), 0.1)
    centre = rng.uniform(0, min(grey.shape), 2).tolist()
    placement = cv2.getRotationMatrix2D(centre, rng.uniform(0, 360), rng.uniform(0.9, 2.5))
    shade = cv2.warpAffine(shade, placement, bed.size, borderMode=cv2.BORDER_REFLECT)
    bed.surface *= cv2.merge([shade, shade, shade, np.ones_like(shade)])


def _sprite(tone: Array, paleness: Array, elevation: Array, inside: Array) -> Array:
    """Packs a sprite. Its elevation is in units of its own side, and its outline is where `inside` is 0."""
    return cv2.merge([layer.astype(np.float32) for layer in (tone, paleness, elevation, inside)])


def _stamp(bed: _Bed, sprite: Array, placement: Array, shading: Array, opacity: float) -> None:
    """Lays a sprite on the bed. `placement` is its 2x3 affine map, and `shading` turns its layers into a surface."""
    rows, columns = sprite.shape[:2]
    corners = np.array([[0, 0, 1], [columns, 0, 1], [0, rows, 1], [columns, rows, 1]]) @ placement.T
    left, top = np.maximum(corners.min(0), 0).astype(int)
    right, bottom = np.minimum(corners.max(0), bed.size).astype(int)
    if right <= left or bottom <= top:
        return
    shifted = placement - [[0, 0, left], [0, 0, top]]
    warped = cv2.warpAffine(sprite, shifted, (right - left, bottom - top), borderValue=(0, 0, 0, -1))
    inside = (warped[..., 3] > 0).view(np.uint8)
    below = bed.surface[top:bottom, left:right]
    surface = cv2.transform(warped, shading)
    if opacity < 1:
        surface = cv2.addWeighted(surface, opacity, below, 1 - opacity, 0)
    cv2.copyTo(surface, inside, below)
    bed.painted[top:bottom, left:right] |= inside


def _scatter(
    bed: _Bed,
    sprites: Sequence[Array],
    colours: Sequence[Array],
    rng: Generator,
    *,
    sides: tuple[float, float],
    layers: float,
    pile: float,
    opacity: float = 1.0,
    slenderness: float = 1.0,
    heading_sd: float = np.pi,
) -> None:
    """Heaps sprites on the bed by the dead-leaves model, each one above the last.

    `sides` bounds their typical length as a share of the view, `layers` is how many times their boxes cover the
    region, and `pile` is the depth of the heap as a share of their width.
    """
    if bed.share == 1:
        layers *= 1.5  # a stand that fills the view is also thicker
    area_px = layers * bed.share * bed.painted.size * slenderness
    side_px = bed.span_px * np.exp(rng.uniform(*np.log(sides)))
    side_px = max(side_px, np.sqrt(area_px / _MAX_STAMPS))
    count = int(area_px / side_px**2) + 2
    heading = rng.uniform(0, 2 * np.pi)
    for rise, place in zip(np.linspace(0, 1, count), rng.choice(bed.places, count), strict=True):
        sprite = _pick(sprites, rng)
        length_px = side_px * rng.lognormal(-0.05, 0.3)
        width_px = length_px / slenderness * rng.uniform(0.7, 1.15)
        angle = rng.normal(heading, heading_sd)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = rotation * (width_px, length_px) / max(sprite.shape[:2])
        placement = np.column_stack([linear, place - linear @ sprite.shape[1::-1] / 2])
        shading = np.zeros((4, 5))
        shading[:3, 0] = _pick(colours, rng) * rng.normal(1, 0.025, 3) * rng.uniform(0.75, 1.2)
        shading[:3, 0] *= 0.7 + 0.4 * rise
        shading[:3, 1] = (0.85, 0.82, 0.72)
        shading[3, 2] = width_px
        shading[3, 4] = (rise + 0.2) * pile * side_px / slenderness
        _stamp(bed, sprite, placement, shading, opacity)


def _depth_inside_blob(rng: Generator, raggedness: float, octaves: int) -> Array:
    """Makes a noisy disc that is about 1 at its centre and 0 on its outline."""
    radius = np.hypot(_ACROSS, _ALONG)
    depth = 1 - radius / 0.75 + raggedness * radius * _sprite_noise(4, rng, octaves)
    return np.minimum(depth, 4 * (0.98 - radius))


def _sheet(rng: Generator) -> Array:
    """Draws a thin, torn blade, creased throughout and ruffled towards its margin."""
    depth = _depth_inside_blob(rng, 0.38, 5)
    bearing = np.arctan2(_ACROSS, _ALONG + 1.1)
    ruffles = np.sin(bearing * rng.integers(8, 26) + 2.5 * _sprite_noise(4, rng, 2)) * np.clip(0.8 - depth, 0, 1)
    creases = np.abs(_sprite_noise(3, rng, 3, 0.3))
    folds = _sprite_noise(3, rng, 3, 0.25) % 2.5 / 2.5
    tone = 0.75 + 0.45 * folds + 0.07 * _sprite_noise(4, rng, 4, 0.7) + 0.1 * ruffles
    veins = np.clip(1 - 9 * np.abs(_sprite_noise(10, rng, 2)), 0, 1) * rng.uniform(0, 0.09)
    margin = np.clip(1 - depth * 16, 0, 1) * rng.uniform(0, 0.2)
    holes = 0.2 * (_sprite_noise(8, rng, 3, 0.8) + rng.uniform(1.8, 3.5))
    elevation = 0.025 * ruffles - 0.05 * creases + 0.05 * folds
    return _sprite(tone, margin + veins, elevation, np.minimum(depth, holes))


def _blade(rng: Generator) -> Array:
    """Draws a tapering strap of kelp, with wavy edges, a puckered face and pale epiphytes."""
    across = _ACROSS - 0.25 * np.sin(_ALONG * rng.uniform(1, 3.5) + rng.uniform(0, 6))
    half_width = 0.65 * (1 - _ALONG**2) ** 0.6 * (1 + 0.13 * _sprite_noise(10, rng, 4, 0.7))
    ruffles = np.sin(_ALONG * rng.uniform(20, 50) + 2 * _sprite_noise(5, rng)) * across**2
    midrib = np.exp(-((across / 0.07) ** 2)) * rng.choice((0, 1))
    tone = 0.8 + 0.15 * _sprite_noise(4, rng, 4, 0.6) + 0.3 * midrib + 0.3 * across**2 + 0.3 * ruffles
    epiphytes = np.clip(_sprite_noise(8, rng, 4, 0.9) - rng.uniform(1.4, 3), 0, 0.3)
    puckers = _sprite_noise(26, rng) * rng.uniform(0, 0.012)
    elevation = 0.14 * ruffles + puckers + 0.14 * _sprite_noise(4, rng) + 0.02 * midrib
    return _sprite(tone, epiphytes, elevation, half_width - np.abs(across) - 0.02)


def _crust(rng: Generator) -> Array:
    """Draws a lobed plate or knobbly nodule of coralline algae, with a pale growing margin."""
    depth = _depth_inside_blob(rng, 0.35, 5)
    knobs = np.abs(_sprite_noise(rng.uniform(4, 10), rng, 4, 0.6)) * rng.uniform(0.002, 0.015)
    dome = np.sqrt(np.clip(depth, 0, 1)) * rng.uniform(0.02, 0.25)
    margin = np.clip(1 - depth * rng.uniform(7, 16), 0, 1) * rng.uniform(0.05, 0.4)
    scars = np.clip(_sprite_noise(8, rng, 4, 0.8) - 1.2, 0, 0.3)
    tone = 1 + 0.14 * _sprite_noise(5, rng, 5, 0.8) - 0.5 * margin
    return _sprite(tone, margin + scars, dome + knobs, depth + 0.6 * np.minimum(_sprite_noise(7, rng, 4, 0.8) + 0.6, 0))


def _sponge(rng: Generator) -> Array:
    """Draws a lumpy, porous cushion, with a few oscula on raised rims."""
    depth = _depth_inside_blob(rng, 0.25, 3)
    solid = np.ones((_SPRITE_PX, _SPRITE_PX), np.uint8)
    for x, y in rng.integers(28, _SPRITE_PX - 28, (rng.integers(1, 9), 2)).tolist():
        cv2.ellipse(solid, (x, y), rng.integers(1, 6, 2).tolist(), rng.uniform(0, 180), 0, 360, 0, -1)
    to_osculum = cv2.distanceTransform(solid, cv2.DIST_L2, 5)
    rims = np.exp(-to_osculum / rng.uniform(4, 10))
    lumps = _sprite_noise(6, rng, 4, 0.45) * rng.uniform(0.006, 0.022)
    dome = np.sqrt(np.clip(depth, 0, 1)) * rng.uniform(0.04, 0.25)
    pores = np.clip(_sprite_noise(64, rng) - 1, 0, 1) * rng.uniform(0, 0.5)
    tone = (1 + 0.08 * _sprite_noise(5, rng, 4, 0.8) - pores) * np.clip(0.15 + to_osculum / 2, 0, 1)
    return _sprite(tone, 0.08 * rims * solid, dome + lumps + 0.07 * rims * solid, depth)


def _stone(rng: Generator) -> Array:
    """Draws a worn stone, cut by a few flat faces and spotted with barnacles."""
    depth = _depth_inside_blob(rng, 0.12, 3)
    for angle in rng.uniform(0, 2 * np.pi, 5).tolist():
        face = rng.uniform(0.5, 0.9) - _ACROSS * np.cos(angle) - _ALONG * np.sin(angle)
        depth = np.minimum(depth, 1.6 * face)
    dome = np.sqrt(1 - (1 - np.clip(depth, 0, 1)) ** 2) * rng.uniform(0.12, 0.3)
    spots = np.clip(_sprite_noise(8, rng, 4, 1.1) - rng.uniform(1, 3), 0, 0.4)
    tone = 1 + 0.13 * _sprite_noise(4, rng, 6, 0.85)
    return _sprite(tone, spots, dome + 0.006 * _sprite_noise(6, rng, 4, 0.6), depth)


def _segmented_frond(rng: Generator) -> Array:
    """Draws a flat frond that forks again and again, as straps (Dictyota) or as chains of discs (Halimeda)."""
    tone = np.zeros((_SPRITE_PX, _SPRITE_PX), np.float32)
    beaded = rng.random() < 0.5
    half_width = int(rng.integers(3, 6) if beaded else rng.integers(1, 4))
    tips = [(np.full(2, _SPRITE_PX / 2), angle) for angle in rng.uniform(0, 2 * np.pi, 6)]
    for generation in range(5):
        grown = []
        for start, angle in tips:
            step = np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(8, 13)
            centre = (start + step / 2).astype(int).tolist()
            shade = rng.uniform(0.6, 1.1) + 0.07 * generation
            cv2.ellipse(tone, centre, (5 if beaded else 8, half_width), np.degrees(angle), 0, 360, shade, -1)
            grown += [(start + step, angle + turn) for turn in rng.normal(0, 0.55, rng.integers(1, 3))]
        tips = grown
    inside = (tone > 0) - 0.5
    return _sprite(np.maximum(tone, 0.5), np.zeros_like(tone), 0.02 * tone, inside)


def _cut_out(rgba: Array, rng: Generator) -> Array:
    """Turns a photograph of a plant into a sprite that keeps its light and shade, and takes any colour."""
    scale = 1.5 * _SPRITE_PX / max(rgba.shape[:2])
    size = max(2, round(rgba.shape[1] * scale)), max(2, round(rgba.shape[0] * scale))
    small = cv2.resize(rgba, size, interpolation=cv2.INTER_LINEAR)
    grey = cv2.cvtColor(small, cv2.COLOR_RGBA2GRAY).astype(np.float32)
    inside = small[..., 3] / np.float32(255) - 0.5
    tone = grey / max(cv2.mean(grey, (inside > 0).view(np.uint8))[0], 1)
    return _sprite(tone, np.clip(tone - 1.3, 0, 1) * 0.2, 0.02 * _noise(size, 4, rng), inside)


def _grow_strands(
    bed: _Bed, colours: Sequence[Array], rng: Generator, *, length_px: float, width_px: float, count: int
) -> None:
    """Draws curved ribbons that lean with the current, in tiers from the shaded ones up, with paler old tips."""
    tiers, joints = 24, 7
    lean = _noise(bed.size, 3, rng) * rng.uniform(0.1, 0.9) + rng.uniform(0, 2 * np.pi)
    disorder = rng.uniform(0.15, 1.0)
    tip_colour = _colour(_SILTS + _BROWNS, rng)
    ageing = rng.uniform(0, 0.8)
    for rise in np.linspace(0, 1, tiers):
        roots = rng.choice(bed.places, count // tiers + 1)
        turns = rng.normal(0, 0.13, (len(roots), 1)) * np.arange(joints)
        angles = (lean[roots[:, 1], roots[:, 0]] + rng.normal(0, disorder, len(roots)))[:, None] + turns
        steps = np.stack([np.cos(angles), np.sin(angles)], -1) * rng.uniform(0.4, 1.3, (len(roots), 1, 1))
        paths = steps.cumsum(1) * length_px / joints
        paths = (roots[:, None] + paths - paths[:, joints // 2, None]).astype(np.int32)
        thickness = max(1, round(width_px * rng.uniform(0.6, 1.2)))
        colour = _pick(colours, rng) * rng.uniform(0.75, 1.25) * (0.55 + 0.65 * rise)
        for joint in range(joints - 1):
            age = joint / joints
            surface = [*(colour + (tip_colour - colour) * ageing * rise * age**2), width_px * (4 * rise + 0.5)]
            pieces = np.ascontiguousarray(paths[:, joint : joint + 2])
            cv2.polylines(bed.surface, pieces, False, [float(level) for level in surface], thickness)
        cv2.polylines(bed.painted, paths, False, 1, thickness)


def _close_gaps(bed: _Bed, density: float) -> None:
    """Paints the dark floor of a stand, wherever more than `density` of the neighbourhood is painted."""
    reach_px = max(3, round(bed.span_px * 0.05))
    bed.painted |= cv2.blur(bed.painted * 255, (reach_px, reach_px)) > 255 * density


def _roughen(bed: _Bed, relief: float, rng: Generator) -> None:
    """Drapes the bed over knobbly rock, whose `relief` is a share of the view."""
    bed.surface[..., 3] += np.abs(_noise(bed.size, rng.uniform(5, 14), rng, 4, 0.6)) * (bed.span_px * relief)


def _grow_sheets(bed: _Bed, rng: Generator) -> None:
    sheets = [_sheet(rng) for _ in range(3)]
    opacity = rng.uniform(0.75, 1)
    _scatter(bed, sheets, _algal_colours(rng), rng, sides=(0.2, 1.0), layers=4, pile=0.15, opacity=opacity)


def _grow_kelp(bed: _Bed, rng: Generator) -> None:
    blades = [_blade(rng) for _ in range(3)]
    colours = [_colour(_BROWNS, rng)] * 3 + [_colour(_BROWNS + _REDS, rng)]
    shape = {"slenderness": rng.uniform(2, 4), "heading_sd": rng.uniform(0.15, 0.9)}
    _scatter(bed, blades, colours, rng, sides=(0.5, 1.4), layers=4.5, pile=0.4, **shape)


def _grow_seagrass(bed: _Bed, rng: Generator) -> None:
    width_px = max(1, bed.span_px * np.exp(rng.uniform(np.log(0.003), np.log(0.02))))
    length_px = width_px * rng.uniform(18, 45)
    count = min(1200, int(2.5 * bed.share * bed.painted.size / (width_px * length_px)))
    vigour = rng.uniform(0.45, 1)
    colours = [_colour(_GREENS, rng) * vigour] * 3 + [_colour(_GREENS + _BROWNS, rng) * vigour for _ in range(2)]
    _grow_strands(bed, colours, rng, length_px=length_px, width_px=width_px, count=count)
    _close_gaps(bed, rng.uniform(0.4, 0.8))


def _grow_turf(bed: _Bed, rng: Generator) -> None:
    length_px = bed.span_px * rng.uniform(0.025, 0.08)
    count = int(4500 * bed.share)
    colours = _algal_colours(rng)
    bed.surface[..., :3] = 0.55 * colours[0] + 0.25 * _colour(_SILTS, rng)
    _grow_strands(bed, colours, rng, length_px=length_px, width_px=rng.uniform(1, 1.6), count=count)
    _close_gaps(bed, 0.15)
    _roughen(bed, 0.02, rng)


def _grow_fronds(bed: _Bed, fronds: Sequence[Array], rng: Generator) -> None:
    if len(fronds) and rng.random() < 0.8:
        sprites = [_cut_out(_pick(fronds, rng), rng) for _ in range(rng.integers(1, 4))]
        sides = (0.15, 0.6)
    else:
        sprites = [_segmented_frond(rng) for _ in range(2)]
        sides = (0.1, 0.25)  # any larger, and they pass for branching coral
    _scatter(bed, sprites, _algal_colours(rng), rng, sides=sides, layers=5.5, pile=0.1)


def _grow_coralline(bed: _Bed, rng: Generator) -> None:
    crusts = [_crust(rng) for _ in range(3)]
    colours = [_colour(_PINKS, rng) for _ in range(4)] + [_colour(_SILTS + _BROWNS, rng) for _ in range(2)]
    _scatter(bed, crusts, colours, rng, sides=(0.1, 0.5), layers=5, pile=rng.uniform(0, 0.08))
    _roughen(bed, rng.uniform(0.003, 0.015), rng)


def _grow_sponges(bed: _Bed, rng: Generator) -> None:
    sponges = [_sponge(rng) for _ in range(3)]
    colours = [_colour(_SPONGES, rng)] * 5 + [_colour(_SPONGES, rng)]
    _scatter(bed, sponges, colours, rng, sides=(0.2, 0.6), layers=3, pile=0.0)
    _roughen(bed, rng.uniform(0.003, 0.012), rng)


def _lay_cobble(bed: _Bed, rng: Generator) -> None:
    stones = [_stone(rng) for _ in range(3)]
    colours = [_colour(_STONES, rng) for _ in range(5)] + [_colour(_STONES + _PINKS + _BROWNS, rng)]
    _scatter(bed, stones, colours, rng, sides=(0.08, 0.4), layers=4, pile=0.2)


_PAINTERS: dict[str, Callable[[_Bed, Generator], None]] = {
    "sheet algae": _grow_sheets,
    "kelp": _grow_kelp,
    "seagrass": _grow_seagrass,
    "turf": _grow_turf,
    "coralline algae": _grow_coralline,
    "sponge": _grow_sponges,
    "cobble": _lay_cobble,
}


def _illuminate(elevation: Array, span_px: float, rng: Generator) -> Array:
    """Gives the light on a height field under one lamp: Lambertian shading, ambient occlusion and cast shadows."""
    lamp_x, lamp_y = rng.normal(0, 0.75, 2).tolist()
    slope_x = cv2.Sobel(elevation, cv2.CV_32F, 1, 0, scale=1 / 8)
    slope_y = cv2.Sobel(elevation, cv2.CV_32F, 0, 1, scale=1 / 8)
    # A step from one sprite to the next is not a slope: shading it would outline everything, as in a cartoon.
    continuity = 1 / (1 + 0.5 * (slope_x**2 + slope_y**2))
    slope_x *= continuity
    slope_y *= continuity
    facing = (1 - slope_x * lamp_x - slope_y * lamp_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    reach_px = max(3, round(span_px * 0.04))
    surroundings = cv2.blur(elevation, (reach_px, reach_px))
    openness = 1 / (1 + np.maximum(surroundings - elevation, 0) * (rng.uniform(0.3, 2) / reach_px))
    offset = np.array([[1, 0, -lamp_x * reach_px / 2], [0, 1, -lamp_y * reach_px / 2]])
    blocker = cv2.warpAffine(elevation, offset, elevation.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    shadow = cv2.blur(np.clip((blocker - elevation) * (3 / reach_px) - 0.5, 0, 1), (5, 5))
    return openness * (0.3 + 0.8 * np.maximum(facing, 0) * (1 - rng.uniform(0.3, 0.9) * shadow))


def _desaturation(amount: float) -> Array:
    return np.eye(3) * (1 - amount) + amount / 3


def _photograph(bed: _Bed, rng: Generator) -> Array:
    """Dusts the bed with silt, lights it, and blurs what is out of focus."""
    colour = cv2.cvtColor(bed.surface, cv2.COLOR_RGBA2RGB)
    grain = _noise(bed.size, 32, rng, 4, 1.0)
    drifts = _noise(bed.size, 4, rng, 4, 0.7)
    silt = np.clip((drifts + 0.8 * grain - rng.uniform(0.8, 3)) * 0.25, 0, 0.7)
    colour = cv2.blendLinear(colour, cv2.merge([np.full_like(silt, c) for c in _colour(_SILTS, rng)]), 1 - silt, silt)
    light = _illuminate(bed.surface[..., 3] + grain * rng.uniform(0.05, 0.3), bed.span_px, rng)
    swell = _noise(bed.size, 3, rng, 2)
    light *= 1 + 0.12 * swell + rng.uniform(0.02, 0.08) * grain
    colour = cv2.transform(colour, _desaturation(rng.uniform(0, 0.35)))
    sharp = cv2.GaussianBlur(colour * cv2.merge([light] * 3), (3, 3), rng.uniform(0.45, 0.8))
    defocus = np.clip(-swell * rng.uniform(0, 0.8), 0, 1)
    return np.clip(cv2.blendLinear(sharp, cv2.blur(sharp, (4, 4)), 1 - defocus, defocus), 0, 1)
