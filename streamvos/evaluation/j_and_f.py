"""Region similarity J and boundary accuracy F of a mask, by the DAVIS definitions.

The work is done on packed bits, which is several times quicker than on bytes: uint64 (..., rows, words), with column 0
in the lowest bit. Each row ends in spare columns, so that a shift never moves a pixel into the next row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from streamvos.core.types import Array

_BOUNDARY_TOLERANCE_OF_DIAGONAL = 0.008  # DAVIS's own
_WORD_BITS = 64


@dataclass(frozen=True)
class JFScore:
    """How well one predicted mask matches the true one."""

    j_pct: float
    """Region similarity: the intersection over union."""
    f_pct: float
    """Boundary accuracy: the F-measure of the boundary pixels."""
    cover_error_pct: float
    """Predicted minus true share of the pixels, in points."""


def score_mask(predicted: Array, truth: Array, ignored: Array | None = None) -> JFScore:
    """Scores one bool mask against another, leaving out the `ignored` pixels."""
    return score_classes(predicted.view(np.uint8), truth.view(np.uint8), [1], ignored)[0]


def score_classes(predicted: Array, truth: Array, ids: Sequence[int], ignored: Array | None = None) -> list[JFScore]:
    """Scores each of these classes of two uint8 label images. 0 is not among them.

    All are done at once, which leaves the interpreter free for other threads.
    """
    height, width = truth.shape
    radius_px = math.ceil(_BOUNDARY_TOLERANCE_OF_DIAGONAL * math.hypot(height, width))
    pairs = np.stack([_pack_classes(labels, ids, radius_px) for labels in (predicted, truth)])
    scored_px = height * width
    if ignored is not None:
        pairs &= ~_pack(ignored, radius_px)
        scored_px -= int(np.count_nonzero(ignored))
    predicted_px, true_px = _count_bits(pairs)
    intersection_px = _count_bits(pairs[0] & pairs[1])
    union_px = predicted_px + true_px - intersection_px
    j = np.where(union_px > 0, intersection_px / union_px.clip(1), 1)
    f = _boundary_f(pairs, width, radius_px)
    cover_error = (predicted_px - true_px) / max(scored_px, 1)
    return [JFScore(*row) for row in (100 * np.column_stack([j, f, cover_error])).tolist()]


def _pack(mask: Array, spare_px: int) -> Array:
    height, width = mask.shape
    bits = np.zeros((height, (width + spare_px) // _WORD_BITS + 1), "<u8")
    bits.view(np.uint8)[:, : (width + 7) // 8] = np.packbits(mask, 1, bitorder="little")
    return bits


def _pack_classes(labels: Array, ids: Sequence[int], spare_px: int) -> Array:
    """Packs each bit plane of the labels once. A class is where every plane agrees with its id."""
    planes = range(max(int(labels.max()), *ids).bit_length())
    ones = [_pack(labels & (1 << plane), spare_px) for plane in planes]
    zeros = [~bits for bits in ones]

    def pixels_of(class_id: int) -> Array:
        return reduce(np.bitwise_and, (ones[plane] if class_id & (1 << plane) else zeros[plane] for plane in planes))

    return np.array([pixels_of(class_id) for class_id in ids])


def _count_bits(bits: Array) -> Array:
    return np.bitwise_count(bits).sum((-2, -1), np.uint32).astype(float)


def _boundary_f(pairs: Array, width: int, radius_px: int) -> Array:
    """Computes F for each class of `pairs`, which is (predicted and true, classes, rows, words)."""
    has_east_neighbour = _pack(np.arange(width)[None] < width - 1, radius_px)
    boundaries = _boundary(pairs, has_east_neighbour)
    lengths_px = _count_bits(boundaries)
    precision, recall = _count_matched(boundaries, radius_px) / lengths_px.clip(1)
    return np.where(lengths_px.any(0), 2 * precision * recall / (precision + recall).clip(1e-12), 1)


def _boundary(bits: Array, has_east_neighbour: Array) -> Array:
    """Marks the pixels that differ from their neighbour to the east, south or south-east."""
    boundary = (bits ^ _shift_east(bits, -1)) & has_east_neighbour
    # Where the pixel to the south is the same, its own eastern difference is ours to the south-east.
    boundary[..., :-1, :] |= (bits[..., :-1, :] ^ bits[..., 1:, :]) | boundary[..., 1:, :]
    return boundary


def _count_matched(boundaries: Array, radius_px: int) -> Array:
    """Counts the pixels of each boundary that lie near the other of its pair, as (predicted and true, classes).

    A class is seldom everywhere, so the classes are stacked into one tall image, with no more empty rows than keep
    their parts out of each other's reach.
    """
    boundaries = np.pad(boundaries, ((0, 0), (0, 0), (0, radius_px), (0, 0)))
    _, class_count, height, _ = boundaries.shape
    occupied = np.asarray(boundaries.any((0, 3))).ravel()
    kept_rows = np.flatnonzero(np.convolve(occupied, np.ones(radius_px + 1))[: occupied.size])
    stacked = boundaries.reshape(2, occupied.size, -1).take(kept_rows, 1)
    near_other = _dilate(stacked, radius_px)[::-1]
    matched_by_row = np.bitwise_count(near_other & stacked).sum(-1, np.uint32)
    class_of_row = kept_rows // height
    return np.array([np.bincount(class_of_row, counts, class_count) for counts in matched_by_row])


def _dilate(bits: Array, radius_px: int) -> Array:
    """Dilates by a disc, one pair of its chords at a time, shortest first. Each row needs `radius_px` spare columns."""
    height = bits.shape[-2]
    dilated = np.zeros_like(bits)
    widened_px = 0
    for row_offset in range(min(radius_px, height - 1), -1, -1):
        half_chord_px = math.isqrt(radius_px**2 - row_offset**2)
        while widened_px < half_chord_px:
            step_px = min(half_chord_px - widened_px, widened_px + 1, _WORD_BITS - 1)
            wider = _shift_east(bits, step_px)
            wider |= _shift_east(bits, -step_px)
            wider |= bits
            bits = wider
            widened_px += step_px
        dilated[..., row_offset:, :] |= bits[..., : height - row_offset, :]
        dilated[..., : height - row_offset, :] |= bits[..., row_offset:, :]
    return dilated


def _shift_east(bits: Array, shift_px: int) -> Array:
    """Shifts every row by less than a word, westwards if negative. What leaves a row lands in spare columns."""
    words = bits.ravel()
    if shift_px > 0:
        shifted = words << shift_px
        shifted[1:] |= words[:-1] >> (_WORD_BITS - shift_px)
    else:
        shifted = words >> -shift_px
        shifted[:-1] |= words[1:] << (_WORD_BITS + shift_px)
    return shifted.reshape(bits.shape)
