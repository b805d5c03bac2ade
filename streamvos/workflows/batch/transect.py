"""One transect of a campaign, and how transects are named."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from streamvos.formats.datasets.file_search import name_key
from streamvos.store.campaign_file import FieldNotes
from streamvos.store.dive_log import MarkedTransect

_WINDOWS_RESERVED_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)
_MAX_STEM_BYTES = 150


@dataclass(frozen=True)
class Transect:
    """One survey of one transect: its videos in order, or its folder of photos, and the run options of its own."""

    site: str
    name: str
    date: str
    """ISO 8601, as precise as it was given. Empty if unknown."""
    videos: Sequence[Path]
    options: dict[str, Any] = field(default_factory=dict)
    folder: str = ""
    """The name of its results folder, inside the batch's."""
    notes: FieldNotes = field(default_factory=FieldNotes)

    def during(self, mark: MarkedTransect, name: str) -> Transect:
        """Narrows a whole dive to a stretch that its pilot marked."""
        return replace(self, name=name, options=self.options | {"start": mark.start_s, "end": mark.end_s})


def with_one_spelling(transects: Iterable[Transect]) -> list[Transect]:
    """Spells each site, and each transect of a site, as it was first spelled, whatever the case."""
    sites: dict[str, str] = {}
    names: dict[tuple[str, str], str] = {}
    respelled = []
    for transect in transects:
        site = sites.setdefault(name_key(transect.site), transect.site)
        name = names.setdefault((site, name_key(transect.name)), transect.name)
        respelled.append(replace(transect, site=site, name=name))
    return respelled


def _safe_stem(transect: Transect) -> str:
    """Joins site, name and date into a file name. They come from users, so only what is safe everywhere is kept."""
    joined = "_".join(part for part in (transect.site, transect.name, transect.date) if part)
    safe = re.sub(r"[^\w.-]+", "_", joined).strip("._-")
    shortened = safe.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return shortened or "transect"


def assign_folders(transects: Iterable[Transect]) -> list[Transect]:
    """Gives each transect a results folder whose name is unique, even where a file system ignores case."""
    taken: set[str] = set()
    assigned = []
    for transect in transects:
        stem = _safe_stem(transect)
        name = f"{stem}_" if _WINDOWS_RESERVED_NAME.match(stem) else stem
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name.casefold())
        assigned.append(replace(transect, folder=f"{name}.streamvos"))
    return assigned
