"""A survey or a batch as MERMAID's table of benthic photo quadrats."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.ecology.point_counts import require_coral, systematic_sample, undamaged_odometry
from streamvos.ecology.summary import Summary
from streamvos.ecology.tables import photo_names
from streamvos.formats.dates import parse_dates
from streamvos.formats.tables import write_table
from streamvos.report.wording import EVIDENCE_WORDS, audit_command, more_points_command
from streamvos.store.campaign_file import FieldNotes, is_batch_folder
from streamvos.store.file_groups import single_file
from streamvos.store.output_folder import OutputFolder
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.batch.campaign import Campaign
from streamvos.workflows.batch.transect_figures import TransectFigures
from streamvos.workflows.export.label_codes import OTHER_SEABED, given_codes
from streamvos.workflows.export.point_frames import Sampling
from streamvos.workflows.export.quadrat_counts import published_shares, rake, whole_points

log = logging.getLogger("streamvos")
_HEADINGS = (
    *("Site *", "Management *", "Sample date: Year *", "Sample date: Month *", "Sample date: Day *", "Sample time"),
    *("Depth *", "Transect length surveyed *", "Number of quadrats *", "Quadrat size *"),
    *("Number of points per quadrat *", "Transect number *", "Transect label", "Reef slope", "Visibility", "Current"),
    *("Relative depth", "Tide", "Sample unit notes", "Observer emails *", "Quadrat *", "Benthic attribute *"),
    *("Growth form", "Number of points *"),
)
_ATTRIBUTE_AND_FORM = {
    OTHER_SEABED: ("Unknown", ""),
    "coral": ("Hard coral", ""),
    "massive coral": ("Hard coral", "Massive"),
    "branching coral": ("Hard coral", "Branching"),
    "plating coral": ("Hard coral", "Plates or tables"),
    "other coral": ("Hard coral", ""),
    "bleached coral": ("Hard coral", ""),
    "dead coral": ("Bare substrate", ""),
    "algae": ("Turf algae", ""),
    "sand": ("Sand", ""),
    "rubble": ("Rubble", ""),
    "rock": ("Rock", ""),
}
"""For the classes of the built-in models."""
_UNNAMED_CLASS = re.compile(r"class_[0-9A-Fa-f]+")
_POINTS_PER_QUADRAT = 100


@dataclass(frozen=True)
class MermaidOptions:
    """What MERMAID asks that results do not hold. A manifest's own cells come first."""

    site: str | None = None
    date: str | None = None
    notes: FieldNotes = field(default_factory=FieldNotes)


@dataclass(frozen=True)
class _SampleUnit:
    """MERMAID's name for one transect on one date."""

    site: str
    date: str
    label: str
    notes: FieldNotes
    store: MaskStore
    summary: Summary
    figures: TransectFigures


def _too_wide(folder: Path, subject: str, remedy: str) -> InputError:
    return InputError(
        f"{folder}: {subject} has only a range, and MERMAID would show a figure. Narrow it first: {remedy}"
    )


def _survey_unit(folder: Path) -> _SampleUnit:
    store = MaskStore.open(ResultsFolder(folder).store)
    require_coral(store)
    summary = Summary.model_validate(Results(folder, store).summary)
    figures = TransectFigures.of(summary, summary.cover_basis)
    if figures is None:
        raise InputError(f"{folder}: has no cover to export. Its report says why.")
    if summary.withheld:
        raise _too_wide(folder, "its cover", audit_command(folder, summary))
    source = store.attributes.source
    date = source.filmed.date().isoformat() if source.filmed else ""
    return _SampleUnit("", date, source.name, FieldNotes(), store, summary, figures)


def _batch_units(folder: Path) -> Iterator[_SampleUnit]:
    campaign = Campaign.read(folder).with_audit()
    for site in campaign.sites.to_dict("records"):
        if pd.isna(site["cover_pct"]):
            name = f"{site['site']} {site['date']}".strip() or "its transects"
            raise _too_wide(folder, f"the cover of {name}", more_points_command(folder, campaign.answers))
    for row in campaign.rows:
        entry, summary = row.measured.entry, row.measured.summary
        if row.counted and summary and row.figures:
            store = MaskStore.open(ResultsFolder(row.measured.folder).store)
            yield _SampleUnit(entry.site, entry.date, entry.transect, entry.notes, store, summary, row.figures)
        else:
            log.warning("%s: is left out, as it is from its site's mean.", entry.results)


def _with_options(unit: _SampleUnit, options: MermaidOptions, own_date_first: bool) -> _SampleUnit:
    (given_date,) = parse_dates([options.date or ""], "--date")
    keeps_date = given_date is None or (own_date_first and unit.date)
    return replace(
        unit,
        site=unit.site or options.site or "",
        date=unit.date if keeps_date else str(given_date),
        notes=options.notes.model_copy(update=unit.notes.model_dump(exclude_none=True)),
    )


def _transect_numbers(labels: Sequence[str]) -> dict[str, int]:
    """Numbers a site's transects, the same on every date: as their names do if that tells them apart."""
    names = list(dict.fromkeys(labels))
    numbers = [int(found[1]) if (found := re.fullmatch(r"\D*(\d{1,3})", name)) else 0 for name in names]
    if all(numbers) and len(set(numbers)) == len(names):
        return dict(zip(names, numbers, strict=True))
    return {name: number for number, name in enumerate(names, 1)}


def _quadrat_rows(store: MaskStore, summary: Summary, sampling: Sampling) -> Array:
    """Chooses the store's rows that stand as quadrats: every separate photo, or frames that hardly overlap."""
    weights = undamaged_odometry(store).frame_weights
    if summary.layout == "photos":
        return np.flatnonzero(weights)
    count = min(sampling.frames_of_video, max(1, int(weights.sum())))
    return np.unique(systematic_sample(weights, count))


def _codes_by_name(units: Sequence[_SampleUnit], pairs: Sequence[str]) -> dict[str, str]:
    """Reads the `--code` options against the classes of all the transects, which may differ."""
    class_names = (c.name for unit in units for c in unit.store.attributes.classes)
    names = dict(enumerate(dict.fromkeys([*class_names, OTHER_SEABED])))
    return {names[index]: code for index, code in given_codes(pairs, names).items()}


def _attribute_and_form(mask_class: MaskClass | None, codes: Mapping[str, str]) -> tuple[str, str]:
    name = mask_class.name if mask_class else OTHER_SEABED
    code = codes.get(name)
    if mask_class and mask_class.coral and _UNNAMED_CLASS.fullmatch(name):
        name = "coral"
    attribute, form = _ATTRIBUTE_AND_FORM.get(name.lower(), (name, ""))
    return code or attribute, form


def _provenance_note(unit: _SampleUnit, rows: Array) -> str:
    cover = unit.figures.cover
    attributes = unit.store.attributes
    source = attributes.source
    frames = unit.store.frames[rows]
    quadrats = ", ".join(photo_names(source, frames) if source.frame_names else (f"frame {n}" for n in frames))
    return (
        f"Model-labelled by streamvos {attributes.streamvos_version}. Points are shares of the pixels, scaled to a "
        f"live coral cover of {cover.best_pct:.1f}% (95% interval {cover.ci95_pct[0]:.1f} to {cover.ci95_pct[1]:.1f}%, "
        f"from {EVIDENCE_WORDS[cover.evidence]}). Quadrats in order: {quadrats}."
    )


def _observations(unit: _SampleUnit, rows: Array, points: int, codes: Mapping[str, str]) -> pd.DataFrame:
    """Tabulates each quadrat's points by attribute and growth form."""
    series = unit.store.series
    classes = unit.store.attributes.classes
    amounts = series.class_px[rows].astype(float)
    amounts[:, 0] = series.seabed_px[rows] - amounts[:, 1:].sum(1)
    shares = rake(amounts, published_shares(unit.figures.cover.best_pct, unit.figures.classes.pct, classes))
    names = [_attribute_and_form(mask_class, codes) for mask_class in (None, *classes)]
    keys = ["Quadrat *", "Benthic attribute *", "Growth form"]
    cells = [
        (quadrat, *name, count)
        for quadrat, counts in enumerate(whole_points(shares, points), 1)
        for name, count in zip(names, counts, strict=True)
        if count
    ]
    return pd.DataFrame(cells, columns=[*keys, "Number of points *"]).groupby(keys, as_index=False).sum()


def _unit_table(unit: _SampleUnit, number: int, sampling: Sampling, codes: Mapping[str, str]) -> pd.DataFrame:
    rows = _quadrat_rows(unit.store, unit.summary, sampling)
    points = sampling.points or _POINTS_PER_QUADRAT
    date_parts = [int(part) for part in unit.date.split("-") if part]
    cells: dict[str, Any] = dict(zip(_HEADINGS[2:5], date_parts, strict=False)) | {
        "Site *": unit.site or None,
        "Management *": unit.notes.management,
        "Depth *": unit.notes.depth_m,
        "Transect length surveyed *": unit.summary.length_m or unit.store.attributes.survey.length_m,
        "Number of quadrats *": len(rows),
        "Quadrat size *": unit.notes.quadrat_m2,
        "Number of points per quadrat *": points,
        "Transect number *": number,
        "Transect label": unit.label,
        "Sample unit notes": _provenance_note(unit, rows),
        "Observer emails *": unit.notes.observers,
    }
    return _observations(unit, rows, points, codes).assign(**cells).reindex(columns=_HEADINGS)


def _name_what_is_lacking(table: pd.DataFrame) -> None:
    empty = [heading.rstrip(" *") for heading in _HEADINGS if heading.endswith("*") and table[heading].isna().any()]
    if empty:
        log.warning("Fill in these columns before uploading, since MERMAID needs them: %s.", "; ".join(empty))
    own = set(table["Benthic attribute *"]) - {attribute for attribute, _ in _ATTRIBUTE_AND_FORM.values()}
    if own:
        log.info("MERMAID must know these attributes, or rename them with --code: %s.", ", ".join(sorted(own)))


def export_mermaid(folder: Path, out: Path, options: MermaidOptions, sampling: Sampling, overwrite: bool) -> Path:
    """Writes one CSV file of a survey or a batch, whose points give its published covers. Returns its path."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out}: is not a table's name. End it in .csv.")
    if sampling.spacing_m:
        raise InputError("--spacing is for coralnet and cpce. Give the most quadrats of a video with --frames.")
    is_batch = is_batch_folder(folder)
    found = list(_batch_units(folder)) if is_batch else [_survey_unit(folder)]
    if not found:
        raise InputError(f"{folder}: none of its transects has a cover to export.")
    units = [_with_options(unit, options, own_date_first=is_batch) for unit in found]
    sites = {unit.site for unit in units}
    numbers = {site: _transect_numbers([unit.label for unit in units if unit.site == site]) for site in sites}
    codes = _codes_by_name(units, sampling.codes)
    table = pd.concat([_unit_table(unit, numbers[unit.site][unit.label], sampling, codes) for unit in units])
    with OutputFolder(out.parent).replacing(single_file("mermaid", out), overwrite) as staging:
        write_table(table, staging / out.name, for_excel=False)
    _name_what_is_lacking(table)
    return out
