"""How well one mask matches another, by the DAVIS definitions."""

import math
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


def _boundary(mask: Array) -> Array:
    """Pixels that differ from their neighbour to the east, south or south-east."""
    edge = np.zeros_like(mask)
    edge[:, :-1] = mask[:, :-1] ^ mask[:, 1:]
    edge[:-1] |= mask[:-1] ^ mask[1:]
    edge[:-1, :-1] |= mask[:-1, :-1] ^ mask[1:, 1:]
    return edge


def _as_bits(mask: Array, spare_px: int) -> Array:
    """uint64 (rows, words), with column 0 in the lowest bit, and empty columns after the last."""
    rows = np.zeros((len(mask), (mask.shape[1] + spare_px) // 64 + 1), "<u8")
    packed = np.packbits(mask, 1, bitorder="little")
    rows.view(np.uint8)[:, : packed.shape[1]] = packed
    return rows


def _within(bits: Array, radius_px: int) -> Array:
    """Dilation by a disc. On bits, it takes a fifth of OpenCV's time. Each row needs `radius_px` spare columns."""
    near, wide, reach_px = np.zeros_like(bits), bits.flatten(), 0
    for rows in range(min(radius_px, len(bits) - 1), -1, -1):
        while (step := min(math.isqrt(radius_px**2 - rows**2) - reach_px, reach_px + 1, 63)) > 0:
            wider = wide | wide << step | wide >> step
            wider[1:] |= wide[:-1] >> 64 - step
            wider[:-1] |= wide[1:] << 64 - step
            wide, reach_px = wider, reach_px + step
        near[rows:] |= wide.reshape(bits.shape)[: len(bits) - rows]
        near[: len(bits) - rows] |= wide.reshape(bits.shape)[rows:]
    return near


def _boundary_f(predicted: Array, truth: Array) -> float:
    radius_px = math.ceil(_TOLERANCE_OF_DIAGONAL * math.hypot(*truth.shape))
    ours, theirs = (_as_bits(_boundary(mask), radius_px) for mask in (predicted, truth))
    if not ours.any() or not theirs.any():
        return float(ours.any() == theirs.any())
    precision, recall = (
        np.bitwise_count(_within(other, radius_px) & edge).sum() / np.bitwise_count(edge).sum()
        for edge, other in ((ours, theirs), (theirs, ours))
    )
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def accuracy(predicted: Array, truth: Array, ignored: Array | None = None) -> Accuracy:
    """All three are boolean masks of one shape."""
    judged_px = truth.size
    if ignored is not None:
        predicted, truth = predicted & ~ignored, truth & ~ignored
        judged_px -= int(np.count_nonzero(ignored))
    union = np.count_nonzero(predicted | truth)
    return Accuracy(
        j_pct=float(100 * np.count_nonzero(predicted & truth) / union) if union else 100.0,
        f_pct=100 * _boundary_f(predicted, truth),
        cover_error_pct=100 * (int(np.count_nonzero(predicted)) - int(np.count_nonzero(truth))) / max(judged_px, 1),
    )
