"""Tells separate photos, such as quadrats, from frames and overlapping photos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import ImageOps

from streamvos.config.tuning.photos import PHOTOS
from streamvos.core.feature_matching import SiftFeatures, match_homography
from streamvos.core.images import resize, size_of, size_with_area, to_grey
from streamvos.core.optical_flow import FLAT_GREY, DenseFlow, in_bounds, local_ncc, normalise_local_contrast, remap
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array, Size
from streamvos.segmentation.coarse_motion import register_coarsely
from streamvos.video.photos import open_image, upright_size

_TUNING = PHOTOS.overlap


def _read_small(path: Path, size: Size) -> Array:
    """Reads a photo as upright RGB at `size`, without decoding all of a large JPEG."""
    with open_image(path) as image:
        image.draft("RGB", (max(size),) * 2)
        ImageOps.exif_transpose(image, in_place=True)
        return resize(np.array(image.convert("RGB")), size)


def _matching(first: Array, second: Array) -> Array:
    return local_ncc(first, second, _TUNING.window_px) > _TUNING.matching_ncc


def _mostly_match(first: Array, second: Array, to_second: Array, fixed: Array) -> bool:
    """Tells whether a map lays enough of one picture on the other, and aligns most of that by local NCC."""
    overlap = in_bounds(to_second, size_of(second))
    seabed = overlap & ~fixed & (remap(fixed.view(np.uint8), to_second, nearest=True) == 0)
    if overlap.mean() < _TUNING.min_overlap or not seabed.any():
        return False
    return bool(_matching(first, remap(second, to_second))[seabed].mean() >= _TUNING.min_matching_share)


def show_same_seabed(first_rgb: Array, second_rgb: Array) -> bool:
    """Registers two small pictures by their coarse shapes, by optical flow or by SIFT, and tells whether any fits.

    A quadrat's frame or burnt-in text is alike in any two. So what matches where it lies is left out, unless that is
    most of the picture.
    """
    first, second = (normalise_local_contrast(to_grey(rgb)) for rgb in (first_rgb, second_rgb))
    fixed = _matching(first, second)
    if fixed.mean() >= _TUNING.min_matching_share:
        return True
    if np.isfinite(register_coarsely(first_rgb, second_rgb, fixed=np.zeros_like(fixed))).all():
        return True
    first, second = (np.where(fixed, np.uint8(FLAT_GREY), grey) for grey in (first, second))
    flow = DenseFlow()
    if any(_mostly_match(first, second, to_second, fixed) for to_second in flow.candidates(first, second)):
        return True
    usable = (~fixed).view(np.uint8)
    homography = match_homography(
        SiftFeatures.detect(first, usable), SiftFeatures.detect(second, usable), _TUNING.tolerance_px
    )
    if homography is None:
        return False
    return _mostly_match(first, second, flow.along_homography(first, second, homography), fixed)


def are_separate(photos: Sequence[Path]) -> bool:
    """Tells whether most photos show other seabed than the one before, from a few pairs spread over them."""
    if len(photos) < 2:
        return bool(photos)
    size = size_with_area(upright_size(photos[0]), _TUNING.pixels)
    overlapping = [
        show_same_seabed(_read_small(photos[index], size), _read_small(photos[index + 1], size))
        for index in evenly_spaced(range(len(photos) - 1), _TUNING.pairs)
    ]
    return 2 * sum(overlapping) <= len(overlapping)
