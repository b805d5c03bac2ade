"""What point counts would have given, beside the dense figure."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from streamvos.classes import coral_ids
from streamvos.errors import InputError
from streamvos.formats.table import write_table
from streamvos.store.folder import ResultsFolder
from streamvos.store.masks import MaskStore

if TYPE_CHECKING:
    import pandas as pd

    from streamvos.measure.travel import Travel


def travel_with_seabed(store: MaskStore) -> "Travel":
    from streamvos.measure.figures import travel_of

    store.require_complete()
    if not (way := travel_of(store)).new_views.any():
        raise InputError(f"{store.path.parent}: no frame shows seabed, so there is nothing to put points on.")
    return way


def sound_travel(store: MaskStore) -> "Travel":
    """Without the damaged frames, as for the cover."""
    way = travel_with_seabed(store)
    if not (views := way.views_of(store.series.sound)).any():
        raise InputError(f"{store.path.parent}: every frame of seabed is damaged. Use `streamvos audit`.")
    return replace(way, new_views=views)


def require_coral(store: MaskStore) -> None:
    if not coral_ids(store.attributes.classes):
        raise InputError(f"{store.path.parent}: none of its classes counts as live coral, so it has no cover.")


def compare_point_counts(path: Path, repeats: int = 1000) -> "pd.DataFrame":
    """Also writes points.csv, points.png and points.svg."""
    from streamvos.measure.points import answer_shares, point_count_table
    from streamvos.report.embedding import save_figure
    from streamvos.report.plots import point_spread

    store = MaskStore.open(ResultsFolder(path).store)
    way = sound_travel(store)
    require_coral(store)
    table = point_count_table(answer_shares(store.series, store.attributes.classes), way.new_views, repeats)
    write_table(table, path / "points.csv")
    figure = point_spread(table)
    for name in ("points.png", "points.svg"):
        save_figure(figure, path / name)
    return table
