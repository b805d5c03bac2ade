"""`streamvos points`: what point counts would have given, beside the dense figure."""

from pathlib import Path

import pandas as pd

from streamvos.ecology.point_counts import answer_shares, point_count_table, require_coral, undamaged_odometry
from streamvos.formats.tables import write_table
from streamvos.report.embedding import save_figure
from streamvos.report.plots import point_count_spread
from streamvos.store.file_groups import POINT_COUNTS
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder


def compare_point_counts(path: Path, repeats: int = 1000) -> pd.DataFrame:
    """Simulates random point counts on the stored masks, and writes points.csv, points.png and points.svg."""
    folder = ResultsFolder(path)
    store = MaskStore.open(folder.store)
    frame_weights = undamaged_odometry(store).frame_weights
    require_coral(store)
    with folder.replacing(POINT_COUNTS, overwrite=True) as staging:
        table = point_count_table(answer_shares(store.series, store.attributes.classes), frame_weights, repeats)
        write_table(table, staging / "points.csv")
        figure = point_count_spread(table)
        for name in ("points.png", "points.svg"):
            save_figure(figure, staging / name)
    return table
