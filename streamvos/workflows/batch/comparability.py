"""Which transects were measured alike, so that a difference between them is the reef's and not the method's."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd
from packaging.version import Version

from streamvos.config.tuning.campaign import CAMPAIGN
from streamvos.ecology.summary import CoverBasis, Summary
from streamvos.store.provenance import Provenance, StageProvenance
from streamvos.workflows.batch.transect_figures import reading_basis


@dataclass(frozen=True)
class _Stage:
    name: str
    """Its field in `Provenance`."""
    subject: str
    remedy: str


_MASKS = _Stage("masks", "Its masks come", "Pass --overwrite to make all transects alike")
_MODEL = _Stage("model", "Its 3D model comes", "Run `streamvos reconstruct` on each transect, or pass --overwrite")
_FIGURES = _Stage("figures", "Its figures come", "Run `streamvos report` on each transect, or pass --overwrite")


@dataclass(frozen=True)
class Comparison:
    """How the transects of a batch are to be compared."""

    basis: CoverBasis
    left_out: dict[int, str]
    """Why each transect that was measured in another way than the rest is not compared, by its index."""
    warnings: list[str]


def _difference(own: StageProvenance, usual: StageProvenance) -> str:
    if own.release != usual.release:
        return f"from streamvos {own.release}, and the others' from {usual.release}"
    if own.weights != usual.weights:
        return "from other weights than the others'"
    return "from other settings or tuned values than the others'"


def _unlike_the_rest(provenances: Mapping[int, Provenance | None], stage: _Stage) -> dict[int, str]:
    """Finds the transects whose stage was not run as most were. In a tie, the later release is the usual one."""
    records: dict[int, StageProvenance] = {
        index: record for index, provenance in provenances.items() if (record := getattr(provenance, stage.name, None))
    }
    if not records:
        return {}
    keys = {index: json.dumps(record.model_dump(), sort_keys=True) for index, record in records.items()}
    counts = Counter(keys.values())
    usual = max(records, key=lambda index: (counts[keys[index]], Version(records[index].release.split()[0])))
    return {
        index: f"{stage.subject} {_difference(record, records[usual])}. {stage.remedy}."
        for index, record in records.items()
        if keys[index] != keys[usual]
    }


def plan_comparison(summaries: Mapping[int, Summary]) -> Comparison:
    """Leaves out transects of another release, model or tuning than most, and chooses one basis for the rest."""
    left_out: dict[int, str] = {}

    def compared() -> dict[int, Summary]:
        return {i: summary for i, summary in summaries.items() if summary.cover_ci95_pct and i not in left_out}

    def leave_out_unlike(stage: _Stage) -> None:
        left_out.update(_unlike_the_rest({index: summary.provenance for index, summary in compared().items()}, stage))

    leave_out_unlike(_MASKS)
    leave_out_unlike(_FIGURES)
    bases = {reading_basis(summary) for summary in compared().values()}
    basis: CoverBasis = next(iter(bases)) if len(bases) == 1 else "travel"
    if basis == "area":
        leave_out_unlike(_MODEL)

    warnings = []
    if "area" in bases and basis != "area":
        warnings.append("Some transects have no whole 3D model, so none is compared by area.")
    if len({summary.coral_means for summary in compared().values()}) > 1:
        warnings.append(
            "Transects differ in what counted as coral (see coral_means), which can pass for a difference in cover."
        )
    return Comparison(basis, left_out, warnings)


def replicate_warnings(transects: pd.DataFrame) -> Iterator[str]:
    """Warns of transects that count equally in their site's mean, but may not be replicates of the others."""
    for (site, date), replicates in transects.groupby(["site", "date"]):
        place = f"{site} {date}".strip() or "All transects"
        for _, alike in replicates.groupby("layout"):
            short = alike["transect"][alike["frames"] < CAMPAIGN.short_share * alike["frames"].median()]
            if len(short):
                yield f"{place}: far shorter than the rest, but counted as much: {', '.join(short)}."
        copies = replicates["transect"][replicates.duplicated(["video", "frames", "reading_pct"], keep=False)]
        if len(copies):
            yield f"{place}: these seem to be the same footage, but each is counted: {', '.join(copies)}."
