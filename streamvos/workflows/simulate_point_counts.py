"""What point counts would have given, beside the dense figure."""

from pathlib import Path
from typing import TYPE_CHECKING

from streamvos.ecology.point_counts import intact_odometry, require_coral
from streamvos.formats.tables import write_table
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

if TYPE_CHECKING:
    import pandas as pd


def compare_point_counts(path: Path, repeats: int = 1000) -> "pd.DataFrame":
    """Also writes points.csv, points.png and points.svg."""
    from streamvos.ecology.point_counts import answer_shares, point_count_table
    from streamvos.report.embedding import save_figure
    from streamvos.report.plots import point_spread

    store = MaskStore.open(ResultsFolder(path).store)
    way = intact_odometry(store)
    require_coral(store)
    table = point_count_table(answer_shares(store.series, store.attributes.classes), way.frame_weights, repeats)
    write_table(table, path / "points.csv")
    figure = point_spread(table)
    for name in ("points.png", "points.svg"):
        save_figure(figure, path / name)
    return table
