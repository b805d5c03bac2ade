"""One recording and everything that was given with it, checked before any work is done."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from streamvos.config.intrinsics import check_intrinsics
from streamvos.config.run_options import RunOptions
from streamvos.config.settings import Settings
from streamvos.core.classes import UNLABELLED
from streamvos.core.digests import files_digest, text_digest
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, same_aspect, size_of
from streamvos.core.points import LabelledPoint
from streamvos.core.types import Array, Size
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.user_masks import MASK_FILE_SUFFIX, UserMasks, as_partial, find_sidecar_masks
from streamvos.formats.points.recording_points import RecordingPoints
from streamvos.models.weight_files import BUILT_IN, HubModel, locate_model, weight_digests
from streamvos.pipeline.dive_inputs import is_drawn_in_editor, with_dive_files
from streamvos.pipeline.navigation import check_navigation
from streamvos.pipeline.teaching_points import NO_POINTS, read_points
from streamvos.store.input_files import recording_digest
from streamvos.store.output_folder import OutputFolder
from streamvos.store.provenance import StageProvenance, masks_provenance
from streamvos.store.schema import StoreAttributes
from streamvos.video.gopro_chapters import chapters_left_out
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")


def read_ignore_mask(path: Path | None, *sizes: Size) -> Array | None:
    """Reads `--ignore` as booleans. It must have the shape of one of the sizes, if any are given."""
    if path is None:
        return None
    ignored = read_mask_image(path).values > 0
    if sizes and not any(same_aspect(size_of(ignored), size) for size in sizes):
        raise InputError(f"{path}: has a different aspect ratio from the video. Draw it on a whole, upright frame.")
    if ignored.all():
        raise InputError(f"{path}: hides the whole picture. Paint what is to be ignored white, on black.")
    return ignored


def _single_mask_frame(mask: Path | None, recording: Recording) -> int:
    """Finds the frame that a single mask is for. The one beside the video is for frame 0, trimmed or not."""
    if mask is None or mask.is_dir() or not recording.trim.cuts or mask.name.endswith(MASK_FILE_SUFFIX):
        return 0
    return int(mask.stem) if mask.stem.isdecimal() else recording.first_kept_index()


def open_masks(path: Path | None, recording: Recording) -> UserMasks:
    """Opens and checks a recording's mask, or its folder of masks."""
    if path:
        OutputFolder(path).recover()  # the editor may have been killed while it saved
    return UserMasks.for_recording(path, recording, _single_mask_frame(path, recording))


def masks_digest(masks: UserMasks) -> str:
    """Fingerprints masks, with the frames that they are of."""
    return files_digest(masks.files, salt=str(list(masks)))


def _check_marks_something(inputs: RunInputs) -> None:
    """Refuses partial masks that are all empty, since they would teach nothing."""
    masks = inputs.masks
    if masks and not masks.marks_anything and all(map(inputs.is_partial, masks)):
        raise InputError(
            f"{masks.path}: marks nothing, so with `--mask-is partial` it says nothing. "
            "Mark some coral, or pass `--mask-is complete` if there is none."
        )


def model_digest(name: str) -> str:
    """Fingerprints the choice of model, without a download. The provenance has the weights themselves."""
    location = locate_model(name)
    if name in BUILT_IN or isinstance(location, HubModel):
        return text_digest(name)
    if location.is_file():
        return files_digest([location])
    return files_digest(sorted(path for path in location.iterdir() if path.is_file()))


@dataclass(frozen=True)
class RunInputs:
    """All that a run is made from."""

    recording: Recording
    options: RunOptions
    settings: Settings
    masks: UserMasks
    ignored: Array | None
    checking_s: float
    """How long these took to open and check, which includes the first decode."""
    points: RecordingPoints = NO_POINTS
    answers: Sequence[LabelledPoint] = ()
    """Of an audit's teaching round, in the classes of the results."""
    known_separate: bool | None = None
    """`separate_photos`, if an earlier run of these photos found that out."""

    @classmethod
    def prepare(cls, videos: Sequence[Path], options: RunOptions) -> Self:
        """Opens and checks every input, and raises InputError for the first that cannot be used."""
        start = time.perf_counter()
        recording = Recording(videos, options.trim)
        options = with_dive_files(options, recording)
        settings = options.settings()
        if left_out := chapters_left_out(recording.paths):
            log.info("Only the chapters given are read. %s belongs to the same recording.", left_out[0].name)
        check_intrinsics(settings.recon.intrinsics, recording.square_size)
        check_navigation(options.survey, recording)
        masks = open_masks(options.mask or find_sidecar_masks(recording.paths[0].absolute()), recording)
        ignored = read_ignore_mask(options.ignore, recording.size, recording.square_size)
        points = read_points(options.points, recording, masks, ignored)
        inputs = cls(recording, options, settings, masks, ignored, time.perf_counter() - start, points)
        _check_marks_something(inputs)
        return inputs

    def drawn_in_editor(self, frame: int) -> bool:
        """Says whether a frame's mask was saved in the editor and not changed since, which makes it complete."""
        return is_drawn_in_editor(self.masks.sources[frame])

    def is_partial(self, frame: int) -> bool:
        """Says whether what a frame's mask leaves unmarked is unknown."""
        return self.options.mask_is == "partial" and not self.drawn_in_editor(frame)

    def labels(self, frame: int) -> Array | None:
        """Reads the user's labels for a frame, if it has any. What is to be ignored is unlabelled."""
        labels = self.masks.get(frame)
        if labels is not None and self.is_partial(frame):
            labels = as_partial(labels)
        if labels is None or self.ignored is None:
            return labels
        return np.where(resize_labels(self.ignored, self.recording.size), np.uint8(UNLABELLED), labels)

    @property
    def is_taught(self) -> bool:
        """Whether there are points or answers to learn from."""
        return bool(self.points.points or self.answers)

    @property
    def files(self) -> list[Path]:
        """The files and folders that the run reads, and so must never replace."""
        options = self.options
        others = (self.masks.path, options.ignore, options.config, options.intrinsics)
        return [
            *self.recording.paths,
            *self.recording.photos,
            *self.masks.files,
            *self.points.files,
            *options.nav,
            *filter(None, others),
        ]

    @cached_property
    def separate_photos(self) -> bool:
        """Whether the recording is of photos that do not overlap, and so have neither a track nor a 3D model."""
        from streamvos.pipeline.separate_photos import are_separate

        return are_separate(self.recording.photos) if self.known_separate is None else self.known_separate

    @cached_property
    def digests(self) -> dict[str, str]:
        """A fingerprint of each input, by what a user would call it."""
        options = self.options
        return {
            "video": recording_digest(self.recording.paths),
            "trim": text_digest(self.recording.trim.model_dump_json()),
            "masks": masks_digest(self.masks),
            "points": files_digest(self.points.files),
            "mask to ignore": files_digest([options.ignore] if options.ignore else []),
            "model": model_digest(options.model),
            "navigation": files_digest(options.nav),
        }

    @cached_property
    def provenance(self) -> StageProvenance:
        """What the masks will be made with. This downloads any weights that are not here yet."""
        return masks_provenance(weight_digests(self.options.model), self.settings.segment)

    def differences(self, stored: StoreAttributes) -> list[str]:
        """Names what the stored results were made from that is not as it is now.

        Finished masks stay valid under a later release, but unfinished ones must not be carried on by it.
        """
        before = Settings.model_validate(stored.settings)
        stored_digests = {"points": files_digest([])} | stored.inputs  # releases before format 3 took no points
        same = {name: stored_digests.get(name) == digest for name, digest in self.digests.items()}
        same["settings"] = (before.segment, before.recon) == (self.settings.segment, self.settings.recon)
        same["scale options"] = stored.survey.updated(nav=[]) == self.options.survey.updated(nav=[])
        # Masks are complete whether or not that had to be said.
        same["--mask-is"] = not self.masks or (stored.model.mask_is == "partial") == (self.options.mask_is == "partial")
        if not stored.complete and all(same.values()):
            then, now = stored.provenance.masks, self.provenance
            same["release"] = (then.release, then.tuning) == (now.release, now.tuning)
            same["weights"] = then.weights == now.weights or not same["release"]
        return [name for name, unchanged in same.items() if not unchanged]

    def with_current_paths(self, stored: StoreAttributes) -> StoreAttributes:
        """Points the attributes of this same run at where its video and logs are now."""
        videos = [path.absolute() for path in self.recording.paths]
        return stored.with_source(paths=videos).updated(survey=self.options.survey)
