"""Brings any release's store and summary up to the current ones, in memory. No other reader knows of old formats."""

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import coral_ids
from streamvos.core.types import Array
from streamvos.store.cover_interval import CoverEstimate, estimate_fields, seabed_weights, survey_estimate
from streamvos.store.schema import FORMAT_VERSION, StoreAttributes

if TYPE_CHECKING:
    from streamvos.store.reader import MaskStore

_Stored = dict[str, Any]
_STALE_REPORT = (
    "report.html and the tables are from an earlier release, and leave out model error. `streamvos report` adds it."
)


def _from_format_1(attributes: _Stored) -> None:
    attributes["model"]["method"] = "a decoder on DINOv2-S and MobileNetV4 features"


def _from_format_2(attributes: _Stored) -> None:
    is_format_1 = attributes["format_version"] == 1
    attributes["kind"] = "run" if is_format_1 or attributes.get("inputs") else "live"
    attributes["source"].pop("relative_paths", None)
    settings = attributes["settings"]
    release = attributes["streamvos_version"]
    # 0.2.0 made models and figures in folders of format 1 without saying so.
    later_release = f"{release} or 0.2.0" if is_format_1 else release
    attributes["provenance"] = {
        "masks": {"release": release, "settings": settings["segment"]},
        "figures": {"release": later_release},
    }
    if "reconstruct" in attributes["timings_s"] and not attributes["no_model_reason"]:
        attributes["provenance"]["model"] = {"release": later_release, "settings": dict(settings["recon"])}
    if settings["recon"]["masking"] == "features":
        settings["recon"]["masking"] = "fusion"


_STEPS = {1: _from_format_1, 2: _from_format_2}


def upgrade_attributes(stored: _Stored) -> _Stored:
    """Applies each format's step in turn, from the stored one on."""
    attributes = deepcopy(stored)
    for version in range(stored["format_version"], FORMAT_VERSION):
        _STEPS[version](attributes)
    return attributes | {"format_version": FORMAT_VERSION}


def _implied_doubt(group: zarr.Group, attributes: StoreAttributes) -> Array:
    """Gives each frame the doubt that covers the errors which its release made on seabed of that novelty."""
    tuning = ECOLOGY.implied_doubt
    class_px, seabed_px, novelty, labelled = (
        np.asarray(zarr.open_array(group.store_path / name, mode="r")[: attributes.frames_done])
        for name in ("class_px", "seabed_px", "novelty", "labelled")
    )
    coral_share = class_px[:, coral_ids(attributes.classes)].sum(1) / seabed_px.clip(1)
    strangeness = (novelty / tuning.strange_novelty).clip(0, 1)[:, None]
    if labelled.any() and not coral_share[labelled].any():  # such masks taught nothing, yet lowered the novelty
        strangeness = np.ones_like(strangeness)
    familiar_rates = np.array(tuning.rates_with_masks if labelled.any() else tuning.familiar_rates)
    rates = (1 - strangeness) * familiar_rates + strangeness * np.array(tuning.strange_rates)
    doubt = rates * np.stack([coral_share, 1 - coral_share], 1)
    doubt[labelled] = 0
    return np.asarray(doubt, np.float32)


def implied_series(group: zarr.Group, attributes: StoreAttributes) -> dict[str, Array]:
    """Makes the per-frame arrays that the group's format lacks. `attributes` are the upgraded ones."""
    rows = attributes.frames_done
    version = group.attrs["format_version"]
    implied: dict[str, Array] = {}
    if version == 1:  # it held every frame
        implied["frame"] = np.arange(rows)
    if version in (1, 2) and "damaged" not in group:
        implied["damaged"] = np.zeros(rows, bool)
    if "doubt" not in group:
        implied["doubt"] = _implied_doubt(group, attributes)
    return implied


def upgrade_summary(stored: _Stored, store: MaskStore) -> _Stored:
    """Gives an earlier summary its interval with model error, and the headline that this allows. Its readings stay."""
    if "cover_ci95_pct" in stored:
        return stored
    series = store.series
    weights = seabed_weights(series, store.odometry.weights_for(series.intact))
    reading_pct, by_travel_pct = np.array([stored["cover_pct"], stored["cover_by_travel_pct"]], float)
    estimate = survey_estimate(reading_pct, by_travel_pct, series, weights)
    by_travel = survey_estimate(by_travel_pct, by_travel_pct, series, weights)
    audit = stored.get("audit")
    if audit:
        estimate = CoverEstimate(audit["cover_pct"], tuple(audit["ci95_pct"]), "audit")
    return stored | {
        **estimate_fields(estimate),
        "cover_basis": (audit or stored)["cover_basis"],
        "reading_basis": stored["cover_basis"],
        "cover_by_travel_model_ci95_pct": list(by_travel.ci95_pct) if by_travel else None,
        "warnings": [*stored["warnings"], _STALE_REPORT],
    }
