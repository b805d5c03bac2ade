"""How well one mask matches another, by the DAVIS definitions.

The work is done on bits, which is several times quicker than on bytes: uint64 (..., rows, words), with column 0 in
the lowest bit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from streamvos.core.types import Array

_TOLERANCE_OF_DIAGONAL = 0.008


@dataclass(frozen=True)
class JFScore:
    j_pct: float
    """Region overlap."""
    f_pct: float
    """Boundary agreement."""
    cover_error_pct: float
    """Predicted minus true share of the pixels, in points."""


def _as_bits(mask: Array, spare_px: int) -> Array:
    height, width = mask.shape
    bits = np.zeros((height, (width + spare_px) // 64 + 1), "<u8")
    bits.view(np.uint8)[:, : (width + 7) // 8] = np.packbits(mask, 1, bitorder="little")
    return bits


def _class_bits(labels: Array, ids: Sequence[int], spare_px: int) -> Array:
    """Each binary digit of the labels is packed once, and a class is where all of them are its own."""
    places = range(max(int(labels.max()), *ids).bit_length())
    digits = [(~(ones := _as_bits(labels & 1 << place, spare_px)), ones) for place in places]
    return np.array([reduce(np.bitwise_and, (digits[place][i >> place & 1] for place in places)) for i in ids])


def _count(bits: Array) -> Array:
    return np.bitwise_count(bits).sum((-2, -1), np.uint32).astype(float)


def _shifted(bits: Array, right_px: int) -> Array:
    """By less than 64. What leaves a row lands in spare columns."""
    words = bits.ravel()
    if right_px > 0:
        moved = words << right_px
        moved[1:] |= words[:-1] >> 64 - right_px
    else:
        moved = words >> -right_px
        moved[:-1] |= words[1:] << 64 + right_px
    return moved.reshape(bits.shape)


def _boundary(bits: Array, has_east: Array) -> Array:
    """Pixels that differ from their neighbour to the east, south or south-east."""
    edge = (bits ^ _shifted(bits, -1)) & has_east
    # Where the pixel to the south is the same, its own eastern difference is ours to the south-east.
    edge[..., :-1, :] |= (bits[..., :-1, :] ^ bits[..., 1:, :]) | edge[..., 1:, :]
    return edge


def _within(bits: Array, radius_px: int) -> Array:
    """Dilation by a disc. Each row needs `radius_px` spare columns."""
    near, reach_px, height = np.zeros_like(bits), 0, bits.shape[-2]
    for rows in range(min(radius_px, height - 1), -1, -1):
        while (step := min(math.isqrt(radius_px**2 - rows**2) - reach_px, reach_px + 1, 63)) > 0:
            wider = _shifted(bits, step)
            wider |= _shifted(bits, -step)
            wider |= bits
            bits, reach_px = wider, reach_px + step
        near[..., rows:, :] |= bits[..., : height - rows, :]
        near[..., : height - rows, :] |= bits[..., rows:, :]
    return near


def _matched(edges: Array, radius_px: int) -> Array:
    """How many pixels of each edge lie near the other edge of its pair.

    A class is seldom everywhere, so the pairs are stacked with no more empty rows than keep their parts out of reach.
    """
    edges = np.pad(edges, ((0, 0), (0, 0), (0, radius_px), (0, 0)))
    filled = np.asarray(edges.any((0, 3)))
    kept = np.flatnonzero(np.convolve(filled.ravel(), np.ones(radius_px + 1))[: filled.size])
    stacked = edges.reshape(2, filled.size, -1).take(kept, 1)
    by_row = np.bitwise_count(_within(stacked, radius_px)[::-1] & stacked).sum(-1, np.uint32)
    return np.array([np.bincount(kept // filled.shape[1], counts, len(filled)) for counts in by_row])


def _boundary_f(pairs: Array, width: int, radius_px: int) -> Array:
    edges = _boundary(pairs, _as_bits(np.arange(width)[None] < width - 1, radius_px))
    lengths = _count(edges)
    precision, recall = _matched(edges, radius_px) / lengths.clip(1)
    return np.where(lengths.any(0), 2 * precision * recall / (precision + recall).clip(1e-12), 1)


def score_classes(predicted: Array, truth: Array, ids: Sequence[int], ignored: Array | None = None) -> list[JFScore]:
    """Of each of these classes, which 0 is not among. All at once leave the interpreter free for other threads."""
    height, width = truth.shape
    judged_px, radius_px = height * width, math.ceil(_TOLERANCE_OF_DIAGONAL * math.hypot(height, width))
    pairs = np.stack([_class_bits(labels, ids, radius_px) for labels in (predicted, truth)])
    if ignored is not None:
        pairs &= ~_as_bits(ignored, radius_px)
        judged_px -= int(np.count_nonzero(ignored))
    (ours, theirs), both = _count(pairs), _count(pairs[0] & pairs[1])
    j = np.where(ours + theirs, both / (ours + theirs - both).clip(1), 1)
    figures = np.c_[j, _boundary_f(pairs, width, radius_px), (ours - theirs) / max(judged_px, 1)]
    return [JFScore(*row) for row in (100 * figures).tolist()]


def score_mask(predicted: Array, truth: Array, ignored: Array | None = None) -> JFScore:
    """Of boolean masks."""
    return score_classes(predicted.view(np.uint8), truth.view(np.uint8), [1], ignored)[0]
