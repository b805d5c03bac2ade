"""The picture of a mask that contradicts the model."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from streamvos.core.images import resize_labels, size_of
from streamvos.core.types import Array
from streamvos.segmentation.mask_check import MaskComparison

_CORAL = "Coral"
_MASK_ONLY = "Coral only in your mask"
_MODEL_ONLY = "Coral only to the model"
_NOT_SEABED = "Not seabed, to the model"
_UNLABELLED = "Unlabelled"
_COLOURS = {
    _CORAL: (255, 80, 56),
    _MASK_ONLY: (255, 221, 0),
    _MODEL_ONLY: (0, 190, 255),
    _NOT_SEABED: (90, 30, 140),
    _UNLABELLED: (235, 235, 235),
}
_TINT_OPACITY = 0.6
_WIDTH_IN = 10
_TEXT_HEIGHT_IN = 1.3
_MAX_ASPECT = 1.4


def _tinted(rgb: Array, regions: dict[str, Array]) -> Array:
    """Tints named regions on a grey copy of the picture, so that its own colours cannot be taken for theirs."""
    tinted = np.repeat(rgb.mean(2, keepdims=True), 3, 2)
    for name, region in regions.items():
        inside = resize_labels(region, size_of(rgb))
        tinted[inside] += _TINT_OPACITY * (_COLOURS[name] - tinted[inside])
    return tinted.astype(np.uint8)


def disagreement_figure(rgb: Array, comparison: MaskComparison, title: str) -> Figure:
    """Draws the frame, the user's mask, the model's, and where they differ."""
    marked, model = comparison.marked, comparison.model_coral
    differences = {_MASK_ONLY: marked & ~model, _MODEL_ONLY: model & ~marked & comparison.labelled}
    panels = {
        "The frame": rgb,
        "Your mask": _tinted(rgb, {_CORAL: marked, _UNLABELLED: ~comparison.labelled}),
        "The model alone": _tinted(rgb, {_CORAL: model, _NOT_SEABED: ~comparison.seabed}),
        "Where they differ": _tinted(rgb, differences),
    }
    width, height = size_of(rgb)
    figure = Figure((_WIDTH_IN, _WIDTH_IN * min(height / width, _MAX_ASPECT) + _TEXT_HEIGHT_IN), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, (name, picture) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        axes.imshow(picture)
        axes.set_title(name)
        axes.set_axis_off()
    keys = [Patch(facecolor=f"#{bytes(tint).hex()}", edgecolor="grey", label=name) for name, tint in _COLOURS.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize=9)
    return figure
