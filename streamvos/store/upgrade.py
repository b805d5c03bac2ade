"""Brings a store of any released format up to the current one, in memory. No other reader knows of old formats."""

from copy import deepcopy
from typing import Any

import numpy as np
import zarr

from streamvos.core.types import Array
from streamvos.store.schema import FORMAT_VERSION

_Stored = dict[str, Any]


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


def implied_series(group: zarr.Group, rows: int) -> dict[str, Array]:
    """Makes the per-frame arrays that the group's format lacks."""
    version = group.attrs["format_version"]
    implied: dict[str, Array] = {}
    if version == 1:  # it held every frame
        implied["frame"] = np.arange(rows)
    if version in (1, 2) and "damaged" not in group:
        implied["damaged"] = np.zeros(rows, bool)
    return implied
