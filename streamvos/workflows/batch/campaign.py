"""The tables and the report over a campaign's transects, from their results folders and campaign.json."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from streamvos.core.json_records import write_record
from streamvos.ecology.audit_campaign import CampaignEstimate, estimate_campaign
from streamvos.ecology.site_change import change_table, site_table
from streamvos.ecology.summary import CoverBasis
from streamvos.formats.tables import write_table
from streamvos.report.batch_page import write_batch_page
from streamvos.report.wording import more_points_command, range_text
from streamvos.store.campaign_file import CAMPAIGN_FILE, CampaignEntry, CampaignFile, is_batch_folder
from streamvos.store.file_groups import BATCH
from streamvos.store.output_folder import OutputFolder
from streamvos.workflows.batch.comparability import plan_comparison, replicate_warnings
from streamvos.workflows.batch.transect_figures import TransectFigures
from streamvos.workflows.batch.transect_table import (
    WORKING_COLUMNS,
    MeasuredTransect,
    TransectRow,
    long_table,
    photo_table,
    transect_table,
)

__all__ = ["Campaign", "Expedition", "campaign_lines", "is_batch_folder", "refresh_campaign", "transect_groups"]


@dataclass(frozen=True)
class Expedition:
    """What a batch found."""

    transects: pd.DataFrame
    sites: pd.DataFrame
    changes: pd.DataFrame
    basis: CoverBasis
    warnings: list[str]
    report: Path
    answers: int
    """Of an audit that corrects every transect that counts. 0 until one does."""

    @property
    def all_done(self) -> bool:
        """Whether every transect has all its results, and was compared."""
        return bool((self.transects["status"] == "done").all())


def _basis_words(transects: pd.DataFrame, basis: CoverBasis) -> str:
    has_photos = (transects["counted"] & (transects["layout"] == "photos")).any()
    return f"{basis}, or by photo for separate photos" if has_photos and basis != "photo" else basis


@dataclass(frozen=True)
class Campaign:
    """A batch's transects, each with its figures on one basis."""

    folder: Path
    rows: list[TransectRow]
    basis: CoverBasis
    warnings: list[str]
    audit: CampaignEstimate = field(default_factory=CampaignEstimate)

    @classmethod
    def of(cls, folder: Path, entries: Sequence[CampaignEntry]) -> Self:
        """Reads the transects' results, and decides which of them are compared, and on which basis."""
        measured = [MeasuredTransect.read(entry, folder.absolute()) for entry in entries]
        comparison = plan_comparison(
            {index: each.summary for index, each in enumerate(measured) if each.summary and not each.problem}
        )
        rows = [
            TransectRow(
                each,
                TransectFigures.of(each.summary, comparison.basis) if each.summary else None,
                comparison.left_out.get(index, ""),
            )
            for index, each in enumerate(measured)
        ]
        return cls(folder, rows, comparison.basis, comparison.warnings)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Reads a finished batch."""
        return cls.of(folder, CampaignFile.read(folder).transects)

    @property
    def groups(self) -> dict[Path, tuple[str, str]]:
        """The site and date of each transect that counts, by its results folder."""
        counted = (row.measured for row in self.rows if row.counted)
        return {each.folder: (each.entry.site, each.entry.date) for each in counted}

    def with_audit(self) -> Self:
        """Returns a copy whose covers are corrected by the answers of all its transects together."""
        audit = estimate_campaign(self.groups, self.basis)
        rows = [
            replace(row, figures=row.figures.corrected(audited))
            if row.figures and (audited := audit.transects.get(row.measured.folder))
            else row
            for row in self.rows
        ]
        return replace(self, rows=rows, audit=audit)

    @property
    def answers(self) -> int:
        """Counts the audit's answers, if they correct every transect that counts. Otherwise 0."""
        audited = self.audit.transects
        return sum(cover.points for cover in audited.values()) if audited.keys() == self.groups.keys() else 0

    def _basis_at(self, site: str, *dates: str) -> CoverBasis:
        """Gives the basis of a site's figures on these dates: the campaign's, unless all are of separate photos."""
        counted = self.transects[self.transects["counted"]]
        layouts = counted["layout"][(counted["site"] == site) & counted["date"].isin(dates)]
        return "photo" if (layouts == "photos").all() else self.basis

    @cached_property
    def transects(self) -> pd.DataFrame:
        """transects.csv, with the working columns."""
        return transect_table(self.rows)

    @cached_property
    def sites(self) -> pd.DataFrame:
        """sites.csv."""
        counted = self.transects["counted"]
        sites = site_table(self.transects[counted], self.audit)
        left_out = self.transects[~counted].value_counts(["site", "date"])
        keys = list(zip(sites["site"], sites["date"], strict=True))
        return sites.assign(
            cover_basis=[self._basis_at(*key) for key in keys],
            transects_left_out=[left_out.get(key, 0) for key in keys],
        )

    def write(self, staging: Path) -> Expedition:
        """Writes the tables, the page and campaign.json, to be published in the batch's folder."""
        transects, sites = self.transects, self.sites
        counted = transects[transects["counted"]]
        warnings = [*self.warnings, *replicate_warnings(counted)]
        changes = change_table(counted, self.audit)
        changes["cover_basis"] = [self._basis_at(*key) for key in changes[["site", "from", "to"]].to_numpy()]
        write_table(transects.drop(columns=list(WORKING_COLUMNS)), staging / "transects.csv")
        write_table(sites, staging / "sites.csv")
        write_table(changes, staging / "changes.csv")
        write_table(long_table(self.rows), staging / "cover_long.csv", for_excel=False)
        if len(photos := photo_table(self.rows)):
            write_table(photos, staging / "photos.csv")
        write_record(CampaignFile(transects=[row.measured.entry for row in self.rows]), staging / CAMPAIGN_FILE)
        audit_command = more_points_command(self.folder.absolute(), self.answers)
        basis_words = _basis_words(transects, self.basis)
        write_batch_page(staging, transects, sites, changes, basis_words, warnings, audit_command)
        return Expedition(transects, sites, changes, self.basis, warnings, self.folder / "report.html", self.answers)


def transect_groups(folder: Path) -> tuple[dict[Path, tuple[str, str]], CoverBasis]:
    """Gives the site and date of each transect that counts in a batch, by its results folder; and their basis."""
    campaign = Campaign.read(folder)
    return campaign.groups, campaign.basis


def refresh_campaign(folder: Path) -> Expedition:
    """Writes a batch's tables and report again from its transects' results. It needs no manifest or video."""
    CampaignFile.read(folder)
    with OutputFolder(folder).replacing(BATCH, overwrite=True) as staging:
        return Campaign.read(folder).with_audit().write(staging)


def _intervals_text(row: Mapping[Hashable, Any], number: str) -> str:
    """Words a row's interval with model error and, if it has one, that with sampling error too."""

    def limits(kind: str) -> str:
        return f"{row[f'{kind}ci95_low_pct']:{number}} to {row[f'{kind}ci95_high_pct']:{number}}"

    with_sampling = "" if pd.isna(row["ci95_low_pct"]) else f", {limits('')} with sampling error too"
    return f"{limits('model_')} with model error{with_sampling}"


def _site_lines(sites: pd.DataFrame) -> Iterator[str]:
    for site in sites.to_dict("records"):
        name = f"{site['site']} {site['date']}".strip() or "All transects"
        if pd.isna(site["cover_pct"]):
            limits_pct = (site["model_ci95_low_pct"], site["model_ci95_high_pct"])
            yield f"{name}: {range_text(limits_pct)}, too wide a range for one figure"
        else:
            yield f"{name}: {site['cover_pct']:.1f}% ({_intervals_text(site, '.1f')})"


def _change_lines(changes: pd.DataFrame) -> Iterator[str]:
    for change in changes.dropna(subset="change_pct").to_dict("records"):
        name = f"{change['site']} {change['from']} to {change['to']}".strip()
        yield f"{name}: {change['trend']}, {change['change_pct']:+.1f} points ({_intervals_text(change, '+.1f')})"


def campaign_lines(expedition: Expedition) -> Iterator[str]:
    """Words each site's cover and change, the command that narrows it, and how the transects fared."""
    transects = expedition.transects
    yield from _site_lines(expedition.sites)
    yield from _change_lines(expedition.changes)
    counted = transects[transects["counted"]]
    if withheld := counted["cover_pct"].isna().sum():
        cause = "the audit has few answers on each" if expedition.answers else "the model is unsure of their seabed"
        yield f"Transects with only a range, since {cause}: {withheld} of {len(counted)}."
    if warned := (transects["warnings"] != "").sum():
        yield f"Transects with warnings, which the report gives: {warned}."
    if (counted["cover_evidence"] != "audit").any() or expedition.sites["cover_pct"].isna().any():
        command = more_points_command(expedition.report.parent, expedition.answers)
        yield f"To measure and narrow the model's error: {command}"
    counts = ", ".join(f"{count} {status}" for status, count in transects["status"].value_counts().items())
    yield f"Transects: {counts}. Cover is by {_basis_words(transects, expedition.basis)}."
    yield f"Report: {expedition.report}"
