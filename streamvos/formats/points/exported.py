"""Tells the model's labels in points that `export` wrote from a person's."""

import logging
from collections.abc import Sequence
from pathlib import Path

from streamvos.core.digests import text_digest
from streamvos.core.errors import InputError
from streamvos.formats.annotations.point_counts import PointAnnotations
from streamvos.formats.class_list import label_key
from streamvos.formats.tables import read_records

log = logging.getLogger("streamvos")

FRAMES_TABLE = "frames.csv"


def labels_digest(labels: Sequence[str]) -> str:
    """Computes the `model_labels` of a photo in frames.csv. Its letter keeps it text in a spreadsheet."""
    return "m" + text_digest("\n".join(sorted(map(label_key, labels))))


def refuse_model_labels(folder: Path, counted: Sequence[PointAnnotations]) -> None:
    """Refuses the points of an export in `folder` if most photos' labels are still the model's, and warns of fewer."""
    table = folder / FRAMES_TABLE
    records = read_records(table, {"image", "modellabels"}) if table.is_file() else None
    digests = {record["image"]: record["modellabels"] for record in (records or {}).values()}
    unchanged = sum(digests.get(points.names[0]) == labels_digest(points.labels) for points in counted)
    if 2 * unchanged > len(counted):
        raise InputError(
            f"{folder}: on {unchanged} of {len(counted)} photos the labels are the model's own, as `export` wrote "
            f"them, so they are no truth. Correct them or, if you have checked every point, move {FRAMES_TABLE} away."
        )
    if unchanged:
        log.warning("%d of %d photos in %s still have only the model's labels.", unchanged, len(counted), folder)
