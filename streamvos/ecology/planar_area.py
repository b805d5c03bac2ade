"""What the 3D model measures, seen from above: planar area by class along the transect, patches and rugosity."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recon.model_info import ModelInfo
from streamvos.config.survey import Survey
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import NOT_SEABED, MaskClass, foreground_ids
from streamvos.core.types import Array
from streamvos.ecology.cover import model_represents_survey
from streamvos.ecology.ortho_rasters import OrthoRasters, RasterBlock, without_halo
from streamvos.ecology.patches import Patch, PatchFinder, patch_centroids
from streamvos.ecology.rugosity import RugosityMeter
from streamvos.ecology.steps import step_edges, step_indices
from streamvos.trajectory.along_track import AlongTrack
from streamvos.trajectory.camera_paths import view_depression_deg
from streamvos.trajectory.model_shape import is_stretched, supports_areas, supports_rugosity
from streamvos.trajectory.scale import SurveyScale

CM2_PER_M2 = 1e4


@dataclass(frozen=True)
class ModelMeasures:
    """The figures of a 3D model. Its areas and sizes are in metres if it is `metric`, and otherwise relative."""

    info: ModelInfo
    track: AlongTrack
    """The model's own, along which the steps and distances here run."""
    survey_share: float
    """The share of the travel that it spans, times the share of that seabed which is in its rasters."""
    represents_survey: bool
    """That is enough for its figures to be quoted for all of it, and it is not stretched."""
    step_areas: Array
    """(steps, 1 + classes), with bare seabed first."""
    rugosity: float
    """NaN if the model has no scale that holds for its heights, or is too coarse."""
    step_rugosity: Array
    patches: list[Patch]
    """Of every class, in order along the transect."""
    patch_distances: Array
    min_patch_area: float

    @property
    def metric(self) -> bool:
        """Tells whether the model has a scale that holds for areas."""
        return supports_areas(self.info)

    def foreground_patches(self, classes: Sequence[MaskClass]) -> list[Patch]:
        """Selects the patches of live coral or, if no class is coral, of every class."""
        ids = foreground_ids(classes)
        return [patch for patch in self.patches if patch.class_id in ids]

    def patch_density(self, classes: Sequence[MaskClass]) -> float:
        """Counts foreground patches per unit of area. One on the edge is shared with the seabed outside: it is half."""
        area = self.step_areas.sum()
        count = sum(0.5 if patch.cut_by_edge else 1 for patch in self.foreground_patches(classes))
        return count / area if area else np.nan


def _count_cells(block: RasterBlock, edges: Array, shape: tuple[int, ...]) -> Array:
    """Counts a block's cells into an array of `shape`: (steps, 1 + classes)."""
    class_ids = without_halo(block.class_ids)
    surveyed = class_ids != NOT_SEABED
    steps = step_indices(edges, without_halo(block.positions.distances)[surveyed])
    step_count, id_count = shape
    return np.bincount(steps * id_count + class_ids[surveyed], minlength=step_count * id_count).reshape(shape)


def _min_patch_cells(info: ModelInfo, survey: Survey) -> float:
    if not supports_areas(info):
        return ECOLOGY.patches.min_relative_cells
    min_patch_m2 = survey.min_patch_cm2 * (1 / CM2_PER_M2)
    return max(min_patch_m2 / info.voxel**2, ECOLOGY.patches.min_cells)


def measure_model(
    folder: Path, info: ModelInfo | None, scale: SurveyScale, classes: Sequence[MaskClass], survey: Survey
) -> ModelMeasures | None:
    """Measures areas, patches and rugosity in one pass over the model's rasters. None without a model to measure."""
    track = scale.model_track
    if info is None or track is None:
        return None
    metric = supports_areas(info)
    resolves_relief = supports_rugosity(info) and info.voxel <= ECOLOGY.rugosity.max_cell_m
    rasters = OrthoRasters(folder, info, track.sections, belt_width=survey.belt_width_m if metric else None)
    edges = step_edges(track)

    cell_counts = np.zeros((len(edges) - 1, 1 + len(classes)), int)
    patch_finder = PatchFinder()
    rugosity_meter = RugosityMeter(rasters.cell_size, edges, sections=len(track.sections))
    for block in rasters.blocks():
        cell_counts += _count_cells(block, edges, cell_counts.shape)
        patch_finder.add(block)
        if resolves_relief:
            rugosity_meter.add(block)

    min_cells = _min_patch_cells(info, survey)
    patches = list(patch_finder.patches(rasters.cell_to_model, min_cells, classes))
    distances = rasters.locate(patch_centroids(patches)).distances
    order = np.argsort(distances, kind="stable")
    is_whole = model_represents_survey(scale.model_span, info.seabed_held, view_depression_deg(info))
    return ModelMeasures(
        info=info,
        track=track,
        survey_share=scale.model_span * info.seabed_held,
        represents_survey=is_whole and not is_stretched(info),
        step_areas=cell_counts * rasters.cell_size**2,
        rugosity=rugosity_meter.overall(),
        step_rugosity=rugosity_meter.per_step(),
        patches=[patches[index] for index in order],
        patch_distances=distances[order],
        min_patch_area=min_cells * rasters.cell_size**2,
    )
