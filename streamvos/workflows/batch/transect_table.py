"""The rows of transects.csv, cover_long.csv and photos.csv, from each transect's results folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from streamvos.core.classes import MaskClass
from streamvos.core.errors import EXPECTED_ERRORS, describe_error
from streamvos.ecology.summary import Summary
from streamvos.ecology.tables import photo_names, photo_readings
from streamvos.store.campaign_file import CampaignEntry
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.batch.completeness import why_incomplete
from streamvos.workflows.batch.transect_figures import TransectFigures

LIVE_CORAL = "live coral"
_FIGURES = ("length_m", "area_m2", "rugosity", "patches_per_m2", "bleached_share_pct", "frames")
_LIMITS = ("ci95_low_pct", "ci95_high_pct")
_READING = ("reading_pct", "sampling_ci95_low_pct", "sampling_ci95_high_pct")
_NUMERIC_COLUMNS = ("cover_pct", "best_pct", *_LIMITS, *_READING, *_FIGURES)
_COLUMNS = (
    *("site", "transect", "date", "status", "cover_pct", "cover_basis", *_LIMITS, "cover_evidence", *_READING),
    *(*_FIGURES, "coral_means", "video", "results", "error", "warnings", "layout"),
)
WORKING_COLUMNS = ("best_pct", "counted", "folder")
"""For the site means and the page. They are not in transects.csv."""
_LONG_COLUMNS = ("site", "date", "transect", "class", "cover_pct", *_LIMITS, "evidence", "level")


@dataclass(frozen=True)
class MeasuredTransect:
    """A transect of a batch, with what its results folder says."""

    entry: CampaignEntry
    folder: Path
    summary: Summary | None = None
    """None if it failed."""
    classes: Sequence[MaskClass] = ()
    problem: str = ""
    """Why it failed or, if it has a summary, why it is incomplete."""
    photos: pd.DataFrame | None = None
    """The model's reading of each photo, if it is of photos."""

    @classmethod
    def read(cls, entry: CampaignEntry, batch_folder: Path) -> Self:
        """Reads a transect's results. A folder that cannot be read costs only its own row."""
        folder = batch_folder / entry.results
        if entry.error:
            return cls(entry, folder, problem=entry.error)
        try:
            store = MaskStore.open(ResultsFolder(folder).store)
            attributes = store.attributes
            # An earlier release's summary has no provenance.
            summary = Summary.model_validate(Results(folder, store).summary | {"provenance": attributes.provenance})
            photos = None
            if attributes.source.frame_names:
                photos = photo_readings(store.series, attributes.classes, photo_names(attributes.source, store.frames))
            problem = why_incomplete(attributes.source, store.series, entry.has_own_end)
        except EXPECTED_ERRORS as error:
            return cls(entry, folder, problem=describe_error(error))
        return cls(entry, folder, summary, attributes.classes, problem, photos)


@dataclass(frozen=True)
class TransectRow:
    """A transect as the batch has it."""

    measured: MeasuredTransect
    figures: TransectFigures | None
    not_comparable: str
    """Why it is not compared, if it was measured in another way than the rest."""

    @property
    def counted(self) -> bool:
        """Whether it is in the means of sites, and in the changes."""
        return self.figures is not None and not self.measured.problem and not self.not_comparable

    def _status_and_error(self) -> tuple[str, str]:
        summary = self.measured.summary
        if summary is None:
            return "failed", self.measured.problem
        if self.figures is None:
            return "failed", "Too few intact frames show seabed with a class of coral."
        if self.measured.problem:
            return "incomplete", self.measured.problem
        if self.not_comparable:
            return "not comparable", self.not_comparable
        return "no 3D model" if summary.no_model_reason else "done", ""

    def cells(self) -> dict[str, Any]:
        """Gives its row of transects.csv, with the working columns."""
        entry = self.measured.entry
        status, error = self._status_and_error()
        row: dict[str, Any] = dict.fromkeys(_COLUMNS + WORKING_COLUMNS)
        row |= entry.model_dump(include={"site", "transect", "date", "video"})
        row |= {"status": status, "error": error, "warnings": "", "counted": self.counted}
        row["folder"] = self.measured.folder
        if summary := self.measured.summary:
            row |= summary.model_dump(include={*_FIGURES, "coral_means", "layout"})
            row |= {"warnings": " ".join(summary.warnings), "results": entry.results}
        if figures := self.figures:
            cover = figures.cover
            row |= {"cover_pct": cover.cover_pct, "best_pct": cover.best_pct, "cover_evidence": cover.evidence}
            row |= {"cover_basis": figures.basis, **dict(zip(_LIMITS, cover.ci95_pct, strict=True))}
            row |= dict(zip(_READING, (figures.reading_pct, *(figures.sampling_pct or (None, None))), strict=True))
            if len(figures.classes.pct) > 1:
                row |= {f"{name}_cover_pct": figures.classes.quoted_pct(name) for name in figures.classes.pct}
        return row

    def long_rows(self) -> list[tuple[Any, ...]]:
        """Gives its rows of cover_long.csv: all live coral, and then each class if there are several."""
        figures = self.figures
        assert figures
        entry = self.measured.entry
        place = (entry.site, entry.date, entry.transect)
        cover = figures.cover
        rows: list[tuple[Any, ...]] = [(*place, LIVE_CORAL, cover.cover_pct, *cover.ci95_pct, cover.evidence, "total")]
        classes = self.measured.classes
        for mask_class in classes if len(classes) > 1 else ():
            name = mask_class.name
            limits_pct = figures.classes.ci95_pct.get(name, (None, None))
            level = "coral class" if mask_class.coral else "other class"
            rows.append((*place, name, figures.classes.quoted_pct(name), *limits_pct, figures.classes.evidence, level))
        return rows


def transect_table(rows: Sequence[TransectRow]) -> pd.DataFrame:
    """Tabulates a row for each transect: transects.csv, with the working columns."""
    return pd.DataFrame([row.cells() for row in rows]).astype(dict.fromkeys(_NUMERIC_COLUMNS, float))


def long_table(rows: Sequence[TransectRow]) -> pd.DataFrame:
    """Tabulates a row for each class of each transect that counts: cover_long.csv."""
    table = pd.DataFrame([cells for row in rows if row.counted for cells in row.long_rows()], columns=_LONG_COLUMNS)
    return table.astype(dict.fromkeys(("cover_pct", *_LIMITS), float))


def photo_table(rows: Sequence[TransectRow]) -> pd.DataFrame:
    """Tabulates a row for each photo of the transects that count: photos.csv."""
    measured = [row.measured for row in rows if row.counted]
    tables = [
        pd.DataFrame({"site": each.entry.site, "date": each.entry.date, "transect": each.entry.transect, **each.photos})
        for each in measured
        if each.photos is not None
    ]
    return pd.concat(tables) if tables else pd.DataFrame()
