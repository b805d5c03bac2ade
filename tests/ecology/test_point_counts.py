import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
from PIL import Image

from streamvos.core.classes import MaskClass
from streamvos.ecology.ortho_rasters import HALO_CELLS, RasterBlock
from streamvos.ecology.patches import PatchFinder
from streamvos.formats.annotations.point_counts import read_coralnet, read_cpc


def test_counts_centre_on_the_dense_figure_and_narrow_with_effort(cli, results, tmp_path):
    folder = shutil.copytree(results.path, tmp_path / "results")
    assert cli("points", folder).exit_code == 0
    table, dense = (
        pd.read_csv(folder / "points.csv").set_index(["frames", "points"]),
        results.summary["cover_by_travel_pct"],
    )
    np.testing.assert_allclose(table[["mean_pct", "dense_pct"]], dense, atol=0.6)
    assert table["sd_pct"][5, 10] > 5 * table["sd_pct"][50, 100]
    assert table["sd_pct"][200, 10] == pytest.approx(np.sqrt(dense * (100 - dense) / 2000), rel=0.1)
    assert Image.open(folder / "points.png").width > 1000


def test_frames_to_count_are_spaced_by_distance_and_unlabelled_unless_asked(cli, results, tmp_path):
    assert (
        cli("export", results.path, "coralnet", "--out", tmp_path / "a", "--spacing", 0.5, "--points", 20).exit_code
        == 0
    )
    assert list(pd.read_csv(tmp_path / "a" / "points.csv")) == ["Name", "Row", "Column"]
    np.testing.assert_allclose(np.diff(pd.read_csv(tmp_path / "a" / "frames.csv")["distance_m"]), 0.52, atol=0.04)
    assert "--overwrite" in cli("export", results.path, "coralnet", "--out", tmp_path / "a").stderr
    for kind in ("coralnet", "cpce"):
        assert (
            cli("export", results.path, kind, "--out", tmp_path / kind, "--frames", 3, "--with-labels").exit_code == 0
        )
    counts = zip(
        read_coralnet(tmp_path / "coralnet" / "points.csv"), sorted((tmp_path / "cpce").glob("*.cpc")), strict=True
    )
    for points, cpc in ((points, read_cpc(path)) for points, path in counts):
        (x, y), mask = points.positions.T, results.masks[int(points.names[0][-10:-4])]
        assert [label == "coral" for label in points.labels] == list(mask[y, x] == 1)
        assert (cpc.labels, cpc.names[0]) == (points.labels, points.names[0])
        np.testing.assert_allclose(cpc.positions / cpc.extent * (640, 360), points.positions)


def test_a_bleached_piece_belongs_to_the_colony_that_it_is_part_of():
    classes = [MaskClass(1, "massive"), MaskClass(2, "bleached", bleached=True), MaskClass(3, "sand", coral=False)]
    ids = np.full((60, 60), 3, np.uint8)
    ids[5:25, 5:25], ids[5:25, 5:10], ids[40:50, 40:50] = 1, 2, 2
    finder = PatchFinder()
    finder.add(RasterBlock((0, 0), np.pad(ids, HALO_CELLS), heights=None, positions=None))
    patches = {
        p.class_id: (p.outline.area, p.bleached_share) for p in finder.patches(rasterio.Affine.identity(), 10, classes)
    }
    assert (patches[1], patches[2], np.isnan(patches[3][1])) == ((400, 0.25), (100, 1), True)
