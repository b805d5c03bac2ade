"""Brings the card of any released model file to the current format. No other module knows the older ones."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from streamvos.core.errors import InputError
from streamvos.models.card import FORMAT_VERSION, ModelCard

CARD_KEY = "streamvos"
"""Of the card, in a model file's metadata."""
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


def _from_format_2(card: CardFields) -> CardFields:
    """Names the backbone that all decoders had. Other kinds were trained on none, so they take the current one."""
    implied = {"backbone": "DINOv2-S"} if card["kind"] == "decoder" else {}
    return implied | card | {"format_version": 3}


def upgrade_card(card: CardFields, path: Path) -> CardFields:
    """Converts the card stored in `path` to the current format, and refuses one from a newer release."""
    version = card["format_version"]
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path}: has model format {version}, and this release reads up to {FORMAT_VERSION}. Upgrade streamvos."
        )
    if version == 1:
        card = _from_format_1(card)
    if card["format_version"] == 2:
        card = _from_format_2(card)
    return card


@contextmanager
def reading_model(path: Path) -> Iterator[None]:
    """Turns the errors of reading a file that is no model of ours into one message."""
    try:
        yield
    except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: is not a model that this release can read. Check the file, or upgrade.") from error


def read_card(path: Path) -> ModelCard:
    """Reads the card of a model file of any released format, without loading its tensors or torch."""
    with reading_model(path), safe_open(path, "numpy") as opened:
        metadata = opened.metadata() or {}
        return ModelCard.model_validate(upgrade_card(json.loads(metadata[CARD_KEY]), path))
