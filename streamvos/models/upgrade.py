"""Brings the card of any released model file to the current format. No other module knows the older ones."""

from pathlib import Path
from typing import Any

from streamvos.core.errors import InputError
from streamvos.models.card import FORMAT_VERSION

CardFields = dict[str, Any]
"""A card's JSON, parsed but not validated."""


def _from_format_1(card: CardFields) -> CardFields:
    """Adds what format 1 took for granted: a decoder of the one class "coral", which tells seabed from the rest."""
    implied = {
        "kind": "decoder",
        "classes": [{"id": 1, "name": "coral", "coral": True, "bleached": False}],
        "class_ids": [],
        "knows_seabed": True,
        "learned_from": [],
    }
    return implied | card | {"format_version": 2}


def upgrade_card(card: CardFields, path: Path) -> CardFields:
    """Converts the card stored in `path` to the current format, and refuses one from a newer release."""
    version = card["format_version"]
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has model format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade streamvos."
        )
    if version == 1:
        card = _from_format_1(card)
    return card
