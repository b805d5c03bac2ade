"""Reads a finished model's poses. This runs in a process of its own, and must not import torch."""

from pathlib import Path

from recon.dense.posed_views import PosedView, posed_views
from recon.sparse.keyframe_folder import KeyframeFolder
from recon.sparse.sub_model import SubModel
from recon.sparse.sub_model_files import read_colmap_models


def read_views(sparse: Path, keyframes: KeyframeFolder) -> list[list[PosedView]]:
    """Gives each sub-model's views, from the folder that `write_sparse_folder` wrote."""
    return [posed_views(SubModel(model), keyframes) for model in read_colmap_models(sparse)]
