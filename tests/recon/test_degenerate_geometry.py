"""Where a library gives up on degenerate geometry, the item is skipped or NoModelError says why."""

from functools import partial

import numpy as np
import open3d as o3d
import pycolmap
import pytest
import torch

from recon.dense.completeness import measure_completeness
from recon.dense.depth_maps import measure_depth_maps
from recon.dense.fusion import FusedTiles, fuse_tile, fuse_tiles
from recon.dense.posed_views import DepthView, Pinhole, PosedView, SubModelViews, posed_views
from recon.dense.surface import Legend, Surface
from recon.dense.surface_files import write_surfaces
from recon.errors import NoModelError
from recon.sparse.bundle_adjustment import refine_model
from recon.sparse.keyframe_folder import KeyframeFolder
from recon.sparse.keyframe_selection import Keyframe, MaskedFrame
from recon.sparse.mapping import solve_poses
from recon.sparse.sub_model import SubModel
from recon.sparse.track_graph import TrackGraph, build_track_graph
from recon.sparse.tracks import Observations, epipolar_inliers
from recon.workspace import Workspace
from streamvos.config.recon_settings import Masking, ReconSettings
from streamvos.core.images import ArrayPicture
from streamvos.core.progress import no_progress

SIZE = (320, 180)
SHAPE = (180, 320)
VOXEL = 0.01
LEGEND = Legend([(0, 0, 0), (255, 0, 0)], [1])
CORNERS_PX = np.random.default_rng(0).uniform(10, 170, (200, 2)).astype(np.float32)


def raising(error):
    def fail(*args, **kwargs):
        raise error

    return fail


def graph_of(points_px, keyframes=4):
    return TrackGraph(SIZE, dict.fromkeys(range(keyframes), Observations(np.arange(len(points_px)), points_px)))


def synthetic_model(keyframes):
    options = pycolmap.SyntheticDatasetOptions(num_rigs=1, num_frames_per_rig=keyframes, num_points3D=60)
    model = pycolmap.synthesize_dataset(options)
    for image_id, image in model.images.items():
        image.name = KeyframeFolder.name(image_id)
    return model


def camera(focal_px=250.0):
    return pycolmap.Camera.create_from_model_name(1, "RADIAL", focal_px, *SIZE)


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path / "work", "test")


@pytest.fixture
def view_of(work):
    """Makes a view of bare seabed from the origin, with the depth map and sparse points that it is given."""

    def make(depth, sparse_points=None):
        work.keyframes.save(0, np.full((*SHAPE, 3), 99, np.uint8), np.zeros(SHAPE, np.uint8))
        np.save(work.path / "depth.npy", depth.astype(np.float16))
        view = PosedView(0, np.eye(4), Pinhole(camera()), sparse_points, work.keyframes)
        return DepthView(view, work.path / "depth.npy", max_depth=2.0)

    return make


@pytest.mark.parametrize("points_px", [CORNERS_PX * 0, CORNERS_PX * (1, 0)], ids=["one spot", "one line"])
def test_matches_with_no_fundamental_matrix_have_no_inliers(points_px):
    assert not epipolar_inliers(points_px, points_px + 1, SIZE).any()


def test_a_singular_homography_falls_back_on_sift(dive, work):
    def keyframe(frame, to_previous):
        labels = partial(dive.mask, frame)
        return Keyframe(MaskedFrame(frame, ArrayPicture(dive.rgb(frame)), labels), labels(), to_previous)

    graph = build_track_graph(
        [keyframe(0, None), keyframe(2, np.zeros((3, 3)))], work.keyframes, dive.size, Masking.FUSION
    )
    assert len(np.intersect1d(graph.observations[0].track_ids, graph.observations[2].track_ids)) > 100


@pytest.mark.parametrize("points_px", [CORNERS_PX[:0], CORNERS_PX * 0, CORNERS_PX], ids=["none", "one spot", "still"])
def test_tracks_with_no_parallax_give_no_model(points_px):
    with pytest.raises(NoModelError, match="only turns or zooms"):
        solve_poses(graph_of(points_px), None)


@pytest.mark.parametrize("error", [ValueError("Check failed: x"), IndexError("Image with ID 9 does not exist")])
def test_a_failed_check_in_the_mapper_gives_no_model_and_the_reason(monkeypatch, error):
    monkeypatch.setattr(pycolmap, "incremental_mapping", raising(error))
    with pytest.raises(NoModelError, match=str(error)):
        solve_poses(graph_of(CORNERS_PX), None)


def test_a_failed_calibration_window_is_skipped(monkeypatch):
    calls = []

    def fail_first(*args):
        calls.append(args)
        if len(calls) == 1:
            raise ValueError("Check failed")
        return {}

    monkeypatch.setattr(pycolmap, "incremental_mapping", fail_first)
    with pytest.raises(NoModelError, match="only turns or zooms"):
        solve_poses(graph_of(CORNERS_PX, keyframes=50), None)
    assert len(calls) == 3  # both windows, and then the transect


def test_a_failed_check_in_bundle_adjustment_gives_no_model():
    with pytest.raises(NoModelError, match="could not be refined"):
        refine_model(synthetic_model(keyframes=1), refine_lens=True)


def test_a_model_with_no_points_is_left_as_it_is():
    model = synthetic_model(keyframes=3)
    for point_id in list(model.points3D):
        model.delete_point3D(point_id)
    refine_model(model, refine_lens=True)
    assert model.num_reg_images() == 3


def test_a_lens_that_cannot_be_undistorted_gives_no_model():
    with pytest.raises(NoModelError, match="lens"):
        Pinhole(camera(focal_px=np.nan))


def test_views_of_points_with_no_finite_depth_are_skipped(work):
    model = synthetic_model(keyframes=3)
    assert len(posed_views(SubModel(model), work.keyframes)) == 3
    next(iter(model.points3D.values())).xyz = np.full(3, np.nan)
    assert posed_views(SubModel(model), work.keyframes) == []


def test_a_depth_map_with_no_depth_adds_nothing(view_of, work):
    view = view_of(np.zeros(SHAPE))
    assert len(fuse_tile((0, 0), [view], VOXEL, LEGEND.class_count).vertices) == 0
    with pytest.raises(NoModelError, match="depth"):
        fuse_tiles([view], VOXEL, LEGEND, work, no_progress)


def test_a_speck_of_depth_gives_no_model(view_of, work):
    depth = np.zeros(SHAPE)
    depth[96, 168] = 1
    with pytest.raises(NoModelError, match="depth"):
        fuse_tiles([view_of(depth)], VOXEL, LEGEND, work, no_progress)


def test_completeness_ignores_a_prior_that_runs_behind_the_camera(view_of, work):
    x, y = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 40))
    z = 1 / (0.5 + 5 * x)
    view = view_of(np.ones(SHAPE), np.c_[x * z, y * z, z].astype(np.float32))
    assert 0 < measure_completeness(fuse_tiles([view], VOXEL, LEGEND, work, no_progress), [], [view]).surface <= 1


@pytest.mark.parametrize("x", [-0.1, 0.1], ids=["in the margin", "within one voxel"])
def test_a_surface_that_merges_to_no_triangles_gives_no_model(tmp_path, x):
    vertices = np.float32([x, 0.1, 0]) + np.eye(3, dtype=np.float32) * np.float32(VOXEL / 10)
    scrap = Surface(vertices, np.int32([[0, 1, 2]]), np.zeros((3, 3), np.uint8), np.zeros(3, np.uint8))
    scrap.save(tmp_path / "tile.npz")
    tiles = FusedTiles(VOXEL, {(0, 0): tmp_path / "tile.npz"}, {}, 3, vertices[:2, :2])
    with pytest.raises(NoModelError, match="depth"):
        write_surfaces(tiles, tmp_path, LEGEND, ReconSettings())


@pytest.mark.parametrize("error", [MemoryError("std::bad_alloc"), RuntimeError("Resource temporarily unavailable")])
def test_colmap_running_out_of_memory_is_an_error(monkeypatch, error):
    monkeypatch.setattr(pycolmap, "incremental_mapping", raising(error))
    monkeypatch.setattr(pycolmap, "create_default_bundle_adjuster", raising(error))
    with pytest.raises(type(error)):
        solve_poses(graph_of(CORNERS_PX, keyframes=50), None)
    with pytest.raises(type(error)):
        refine_model(synthetic_model(keyframes=3), refine_lens=True)


@pytest.mark.parametrize("method", ["compute_unique_block_coordinates", "extract_triangle_mesh"])
def test_open3d_running_out_of_memory_is_an_error(monkeypatch, view_of, work, method):
    monkeypatch.setattr(o3d.t.geometry.VoxelBlockGrid, method, raising(RuntimeError("CPU malloc failed")))
    with pytest.raises(RuntimeError, match="malloc"):
        fuse_tiles([view_of(np.ones(SHAPE))], VOXEL, LEGEND, work, no_progress)


def test_torch_running_out_of_memory_is_an_error(monkeypatch, work):
    sub_model = SubModel(synthetic_model(keyframes=2))
    shape = (sub_model.images[0].camera.height, sub_model.images[0].camera.width)
    for frame in sub_model.frames:
        work.keyframes.save(frame, np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8))
    monkeypatch.setattr(torch.nn.functional, "grid_sample", raising(torch.OutOfMemoryError()))
    views = SubModelViews(posed_views(sub_model, work.keyframes), sub_model.usual_range())
    with pytest.raises(torch.OutOfMemoryError):
        measure_depth_maps(views, 0, work, ReconSettings(), torch.device("cpu"), no_progress)
