"""How well one mask matches another, by the DAVIS definitions."""

import math
from dataclasses import dataclass

import cv2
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


def _boundary_f(predicted: Array, truth: Array) -> float:
    ours, theirs = _boundary(predicted), _boundary(truth)
    if not ours.any() or not theirs.any():
        return float(ours.any() == theirs.any())
    radius = math.ceil(_TOLERANCE_OF_DIAGONAL * math.hypot(*truth.shape))
    offsets = np.arange(-radius, radius + 1) ** 2
    disc = (offsets[:, None] + offsets <= radius**2).view(np.uint8)
    precision, recall = (
        np.count_nonzero(cv2.dilate(other.view(np.uint8), disc)[edge]) / np.count_nonzero(edge)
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
