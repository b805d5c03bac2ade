"""What a 3D model can still measure when the video left its lens in doubt, and the words for what it cannot."""

from collections.abc import Iterator

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.trajectory.camera_paths import CameraPaths, ShapeFault, measured_sub_models

_OPEN_FOCAL_LENGTH = "The camera's motion leaves its focal length open"
_REMEDY = "Give the lens to `streamvos reconstruct --intrinsics`."


def _is_mostly_free_of(paths: CameraPaths, *faults: ShapeFault) -> bool:
    """Tells whether nearly all the measured keyframes are in sub-models that have none of these faults."""
    sub_models = measured_sub_models(paths)
    sound_keyframes = sum(len(sub_model.frames) for sub_model in sub_models if sub_model.shape_fault not in faults)
    return sound_keyframes >= TRAJECTORY.scale.min_model_share * sum(len(each.frames) for each in sub_models)


def is_false(paths: CameraPaths) -> bool:
    """Tells whether the whole model has curled up, so that nothing can be measured on it."""
    return all(sub_model.shape_fault == "curled" for sub_model in paths.segments)


def is_stretched(paths: CameraPaths) -> bool:
    """Tells whether the model may be stretched along a slanted line of sight, and so cannot stand for the survey."""
    return not _is_mostly_free_of(paths, "stretched")


def supports_areas(paths: CameraPaths) -> bool:
    """Tells whether the model has a scale that holds in every level direction, and not only along the camera's path."""
    return paths.scale_source is not None and not is_stretched(paths)


def supports_rugosity(paths: CameraPaths) -> bool:
    """Tells whether the model has a scale that holds for its heights too."""
    return paths.scale_source is not None and _is_mostly_free_of(paths, "stretched", "heights stretched")


def shape_warnings(paths: CameraPaths) -> Iterator[str]:
    """Says which figures the model's shape withholds, and why."""
    curled = sum(sub_model.shape_fault == "curled" for sub_model in paths.segments)
    if is_false(paths):
        yield (
            "The 3D model seems to have curled up, as a flat seabed can with an unknown lens: its camera keeps "
            f"tilting. So it has no scale, and no figure comes from it. {_REMEDY}"
        )
    elif curled:
        yield (
            f"{curled} of the 3D model's segments seem to have curled up, as a flat seabed can with an unknown lens. "
            f"So they have no scale, and no figure comes from them. {_REMEDY}"
        )
    if is_stretched(paths):
        yield (
            f"{_OPEN_FOCAL_LENGTH} and its view is slanted, so the 3D model may be stretched. It gives no areas in "
            f"square metres and no rugosity, and the headline cover is by travel. {_REMEDY}"
        )
    elif paths.scale_source and not supports_rugosity(paths):
        yield f"{_OPEN_FOCAL_LENGTH}, so the 3D model's heights may be stretched, and there is no rugosity. {_REMEDY}"
