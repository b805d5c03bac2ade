"""One recording and everything that was given with it, checked before any work is done."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Self

from streamvos.config.intrinsics import check_intrinsics
from streamvos.config.run_options import RunOptions
from streamvos.config.settings import Settings
from streamvos.config.survey import Survey
from streamvos.core.digests import files_digest, text_digest
from streamvos.core.errors import InputError
from streamvos.core.images import same_aspect, size_of
from streamvos.core.types import Array, Size
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.user_masks import FIRST_MASK, UserMasks, find_sidecar_masks
from streamvos.models.weight_files import BUILT_IN, HubModel, locate_model
from streamvos.store.schema import StoreAttributes
from streamvos.video.gopro_chapters import chapters_left_out
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")


def check_navigation(survey: Survey, recording: Recording) -> None:
    """Before the long stages, so that a wrong log costs seconds."""
    if survey.nav and recording.photos:
        raise InputError(f"{recording.paths[0]}: a folder of pictures has no clock to match --nav to. Use --length.")
    if survey.nav:
        from streamvos.formats.navigation.reader import read_navigation

        read_navigation(survey, recording.filmed, recording.duration_s())


def read_ignored(path: Path | None, *sizes: Size) -> Array | None:
    if path is None:
        return None
    ignored = read_mask_image(path).values > 0
    if sizes and not any(same_aspect(size_of(ignored), size) for size in sizes):
        raise InputError(f"{path}: has a different aspect ratio from the video. Draw it on a whole, upright frame.")
    if ignored.all():
        raise InputError(f"{path}: hides the whole picture. Paint what is to be ignored white, on black.")
    return ignored


def _lone_frame(mask: Path | None, recording: Recording) -> int:
    """The frame that a single mask is for. The one beside the video always means the same, trimmed or not."""
    if mask is None or mask.is_dir() or not recording.trim.cuts or mask.name.endswith(FIRST_MASK):
        return 0
    return int(mask.stem) if mask.stem.isdecimal() else recording.first_kept()


def _model_digest(name: str) -> str:
    place = locate_model(name)
    if name in BUILT_IN or isinstance(place, HubModel):
        return text_digest(name)
    return files_digest([place] if place.is_file() else sorted(p for p in place.iterdir() if p.is_file()))


@dataclass(frozen=True)
class RunInputs:
    recording: Recording
    options: RunOptions
    settings: Settings
    masks: UserMasks
    ignored: Array | None
    checking_s: float
    """How long these took to open and check, which includes the first decode."""

    @classmethod
    def prepare(cls, videos: Sequence[Path], options: RunOptions, one_clock: bool = False) -> Self:
        start = time.perf_counter()
        recording, settings = Recording(videos, options.trim, one_clock), options.settings()
        if left_out := chapters_left_out(recording.paths):
            log.info("Only the chapters given are read. %s belongs to the same recording.", left_out[0].name)
        check_intrinsics(settings.recon.intrinsics, recording.square_size)
        check_navigation(options.survey, recording)
        path = options.mask or find_sidecar_masks(recording.paths[0].absolute())
        size, square = recording.size, recording.square_size
        masks = UserMasks(path, size, recording.frame_names, square, _lone_frame(path, recording))
        ignored = read_ignored(options.ignore, size, square)
        return cls(recording, options, settings, masks, ignored, time.perf_counter() - start)

    @cached_property
    def inputs(self) -> dict[str, str]:
        """Keyed by what a user would call each."""
        recording, options = self.recording, self.options
        return {
            "video": files_digest(
                recording.photos or recording.paths, str(recording.frame_names), bool(recording.photos)
            ),
            "trim": text_digest(recording.trim.model_dump_json()),
            "masks": files_digest(self.masks.files, str(list(self.masks))),
            "mask to ignore": files_digest([options.ignore] if options.ignore else []),
            "model": _model_digest(options.model),
            "navigation": files_digest(options.nav),
        }

    def differences(self, stored: StoreAttributes) -> list[str]:
        """What the stored results were made from that is not as it is now."""
        before = Settings.model_validate(stored.settings)
        same = {name: stored.inputs.get(name) == digest for name, digest in self.inputs.items()} | {
            "settings": (before.segment, before.recon) == (self.settings.segment, self.settings.recon),
            "scale options": stored.survey.updated(nav=[]) == self.options.survey.updated(nav=[]),
            "release": stored.complete or stored.streamvos_version == version("streamvos"),
        }
        return [name for name, unchanged in same.items() if not unchanged]
