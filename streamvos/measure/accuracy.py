"""How well one mask matches another, by the DAVIS definitions.

The work is done on bits, which is several times quicker than on bytes: uint64 (..., rows, words), with column 0 in
the lowest bit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recon.pictures import Array

_TOLERANCE_OF_DIAGONAL = 0.008


@dataclass(frozen=True)
class Accuracy:
    j_pct: float
    """Region overlap."""
    f_pct: float
    """Boundary agreement."""
    cover_error_pct: float
    """Predicted minus true share of the pixels, in points."""


def _as_bits(masks: Sequence[Array], spare_px: int) -> Array:
    height, width = masks[0].shape
    bits = np.zeros((len(masks), height, (width + spare_px) // 64 + 1), "<u8")
    for rows, mask in zip(bits.view(np.uint8), masks, strict=True):
        rows[:, : (width + 7) // 8] = np.packbits(mask, 1, bitorder="little")
    return bits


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
            bits, reach_px = bits | _shifted(bits, step) | _shifted(bits, -step), reach_px + step
        near[..., rows:, :] |= bits[..., : height - rows, :]
        near[..., : height - rows, :] |= bits[..., rows:, :]
    return near


def _boundary_f(pairs: Array, width: int, radius_px: int) -> Array:
    edges = _boundary(pairs, _as_bits([np.arange(width)[None] < width - 1], radius_px))
    lengths = _count(edges)
    precision, recall = _count(_within(edges, radius_px)[::-1] & edges) / lengths.clip(1)
    return np.where(lengths.any(0), 2 * precision * recall / (precision + recall).clip(1e-12), 1)


def accuracies(predicted: Sequence[Array], truths: Sequence[Array], ignored: Array | None = None) -> list[Accuracy]:
    """All are boolean masks of one shape. A few at once leave the interpreter free for other threads."""
    height, width = truths[0].shape
    judged_px, radius_px = height * width, math.ceil(_TOLERANCE_OF_DIAGONAL * math.hypot(height, width))
    pairs = _as_bits([*predicted, *truths], radius_px).reshape(2, len(truths), height, -1)
    if ignored is not None:
        pairs &= ~_as_bits([ignored], radius_px)
        judged_px -= int(np.count_nonzero(ignored))
    (ours, theirs), both = _count(pairs), _count(pairs[0] & pairs[1])
    j = np.where(ours + theirs, both / (ours + theirs - both).clip(1), 1)
    figures = np.c_[j, _boundary_f(pairs, width, radius_px), (ours - theirs) / max(judged_px, 1)]
    return [Accuracy(*row) for row in (100 * figures).tolist()]


def accuracy(predicted: Array, truth: Array, ignored: Array | None = None) -> Accuracy:
    return accuracies([predicted], [truth], ignored)[0]
