"""Writes the sparse result: COLMAP models, cameras.csv, and each sub-model's entry in model.json."""

import csv
from collections.abc import Sequence
from pathlib import Path

import pycolmap

from recon.sparse.sub_model import SubModel, frame_of
from streamvos.config.intrinsics import Intrinsics
from streamvos.trajectory.camera_paths import SubModelInfo


def write_colmap_models(folder: Path, models: Sequence[pycolmap.Reconstruction]) -> None:
    """Writes models into numbered folders, as COLMAP does."""
    for number, model in enumerate(models):
        (folder / str(number)).mkdir(parents=True, exist_ok=True)
        model.write(folder / str(number))


def read_colmap_models(folder: Path) -> list[pycolmap.Reconstruction]:
    """Reads the models that `write_colmap_models` wrote, in the same order."""
    numbered = (path for path in folder.iterdir() if path.name.isdecimal())
    return [pycolmap.Reconstruction(path) for path in sorted(numbered, key=lambda path: int(path.name))]


def write_sparse_folder(folder: Path, sub_models: Sequence[SubModel]) -> None:
    """Writes the sub-models in COLMAP's layout. The largest also lies at the top, where most viewers expect one."""
    write_colmap_models(folder, [sub_model.model for sub_model in sub_models])
    largest = max(sub_models, key=lambda sub_model: len(sub_model.frames))
    largest.model.write(folder)


def write_camera_table(path: Path, sub_models: Sequence[SubModel]) -> None:
    """Writes each keyframe's camera-to-world pose as a row of a CSV file."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["frame", "segment", "x", "y", "z", "qw", "qx", "qy", "qz"])
        for number, sub_model in enumerate(sub_models):
            for image in sub_model.images:
                world_from_camera = image.cam_from_world().inverse()
                qx, qy, qz, qw = world_from_camera.rotation.quat
                values = (*world_from_camera.translation, qw, qx, qy, qz)
                table.writerow([frame_of(image), number, *(f"{value:.7f}" for value in values)])


def describe_sub_model(sub_model: SubModel) -> SubModelInfo:
    """Returns a sub-model's entry in model.json."""
    camera = sub_model.images[0].camera
    return SubModelInfo(
        frames=sub_model.frames.tolist(),
        centres=sub_model.centres.round(5).tolist(),
        looks_at=sub_model.looks_at().round(5).tolist(),
        scaled=sub_model.scaled,
        located=sub_model.located,
        lens=Intrinsics(
            model=camera.model.name, width=camera.width, height=camera.height, params=camera.params.tolist()
        ),
        reprojection_error_px=sub_model.model.compute_mean_reprojection_error(),
    )
