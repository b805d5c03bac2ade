"""What the 3D model measures: planar area by class along the transect, patches and rugosity."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recon.model_info import ModelInfo
from streamvos.config.survey import Survey
from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.core.types import Array
from streamvos.ecology.ortho_rasters import OrthoRasters, inner
from streamvos.ecology.patches import Patch, PatchFinder
from streamvos.ecology.rugosity import COARSEST_CELL_M, rugosity, rugosity_sums
from streamvos.trajectory.along_track import AlongTrack

_MIN_PATCH_CELLS = 25
_MIN_RELATIVE_PATCH_CELLS = 90


@dataclass(frozen=True)
class AreaMeasures:
    """In square metres if the model has a scale, and otherwise in its relative unit squared."""

    areas: Array
    """(steps along the transect, 1 + classes), with bare seabed first."""
    rugosity: float
    step_rugosity: Array
    patches: list[Patch]
    patch_distances: Array
    least_patch_area: float


def measure_area(
    folder: Path, info: ModelInfo, course: AlongTrack, edges: Array, classes: Sequence[MaskClass], survey: Survey
) -> AreaMeasures:
    metric = info.scale_source is not None
    plan, finder = OrthoRasters(folder, info, course.legs, survey.belt_width_m if metric else None), PatchFinder()
    counts = np.zeros((len(edges) - 1, 1 + len(classes)), int)
    by_step, by_leg = np.zeros((len(counts), 13)), np.zeros((len(course.legs), 13))
    for block in plan.blocks():
        ids = inner(block.classes)
        held = ids != NOT_SEABED
        steps = np.searchsorted(edges[1:-1], inner(block.along)[held], "right")
        counts += np.bincount(steps * counts.shape[1] + ids[held], minlength=counts.size).reshape(counts.shape)
        finder.add(block)
        if metric and plan.cell <= COARSEST_CELL_M:
            step_sums, leg_sums = rugosity_sums(block, plan.cell, edges, len(course.legs))
            by_step, by_leg = by_step + step_sums, by_leg + leg_sums
    least_cells = (
        max(survey.min_patch_cm2 * 1e-4 / plan.cell**2, _MIN_PATCH_CELLS) if metric else _MIN_RELATIVE_PATCH_CELLS
    )
    patches = list(finder.patches(plan.to_model, least_cells, classes))
    distances = plan.locate(np.array([patch.outline.centroid.coords[0] for patch in patches]).reshape(-1, 2))[0]
    order = np.argsort(distances, kind="stable")
    return AreaMeasures(
        areas=counts * plan.cell**2,
        rugosity=rugosity(by_leg),
        step_rugosity=np.array([rugosity(sums[None]) for sums in by_step]),
        patches=[patches[i] for i in order],
        patch_distances=distances[order],
        least_patch_area=least_cells * plan.cell**2,
    )
