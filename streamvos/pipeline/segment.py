"""The segmentation stage: decode, propagate and store."""

import logging
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from streamvos.core.atomic_files import remove
from streamvos.core.classes import describe_coral
from streamvos.core.digests import text_digest
from streamvos.core.errors import InputError
from streamvos.core.images import Picture
from streamvos.core.progress import Progress
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array
from streamvos.formats.masks.mask_set import source_path
from streamvos.pipeline.contradicted_masks import check_masks
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.mask_source import PROPAGATE_ALL, MaskSource, TimedPropagation
from streamvos.pipeline.propagator_setup import describe_run, load_propagator
from streamvos.pipeline.teaching_points import in_classes, labelled_pictures
from streamvos.segmentation.frame_mask import Checkpoint
from streamvos.store.input_files import describe_source
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import StoreAttributes
from streamvos.store.thumbnails import ThumbnailWriter
from streamvos.store.writer import MaskWriter, read_checkpoint
from streamvos.video.decoding import faster_decoder
from streamvos.video.frames import Frame
from streamvos.video.recording import Recording

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator
    from streamvos.segmentation.token_cache import TokenCache

log = logging.getLogger("streamvos")
_THUMBNAIL_STRIDE = 8


def _choose_support(inputs: RunInputs) -> list[int]:
    """Chooses labelled frames spread over the recording. The last is among them, which shows that all of them exist."""
    from streamvos.segmentation.recogniser import MAX_SUPPORT_FRAMES

    return list(evenly_spaced(list(inputs.masks), MAX_SUPPORT_FRAMES))


def _read_support(inputs: RunInputs, frames: list[int]) -> Iterator[tuple[int, Picture, Array]]:
    wanted = set(frames)
    for frame in inputs.recording.frames_at(wanted):
        wanted.remove(frame.index)
        labels = inputs.labels(frame.index)
        assert labels is not None
        yield frame.index, frame.picture, labels
    if wanted:
        source = source_path(inputs.masks.sources[max(wanted)])
        raise InputError(f"{source}: the video ends before frame {max(wanted)}. Frames count from 0.")


def _announce(inputs: RunInputs, propagator: Propagator) -> None:
    if len(inputs.masks) == 1:
        log.info("Learning from %s (frame %d).", inputs.masks.path, *inputs.masks)
    elif inputs.masks:
        log.info("Learning from %s (%d labelled frames).", inputs.masks.path, len(inputs.masks))
    elif not inputs.is_taught:
        log.info(
            "No mask was given or found beside the video, so the %r model works alone.", propagator.model.card.name
        )
    if inputs.options.points:
        log.info("Learning from %s (%d points).", inputs.options.points, len(inputs.points.points))
    if inputs.answers:
        log.info("Learning from the audit's teaching answers (%d).", len(inputs.answers))
    if inputs.options.mask_is == "partial" and not all(map(inputs.is_partial, inputs.masks)):
        log.info("Masks that were saved in the editor are complete, so `--mask-is partial` does not apply to them.")
    if not all(mask_class.coral for mask_class in propagator.classes):
        log.info("Live coral is %s.", describe_coral(propagator.classes))


def _token_cache(inputs: RunInputs, home: ResultsFolder) -> TokenCache:
    """Gives the folder's cache, without the tokens of any other recording or settings, which would only fill it."""
    from streamvos.segmentation.token_cache import TokenCache

    key = text_digest(f"{inputs.digests['video']} {inputs.digests['trim']} {inputs.settings.segment!r}")
    with suppress(OSError):
        for other in set(home.tokens.iterdir()) - {home.tokens / key}:
            remove(other)
    return TokenCache(home.tokens / key, reuse=inputs.is_taught)


def _load(inputs: RunInputs, token_cache: TokenCache | None) -> Propagator:
    propagator = load_propagator(
        inputs.options, inputs.settings, inputs.masks, inputs.ignored, inputs.points, token_cache
    )
    propagator.size = inputs.recording.size
    propagator.separate_photos = inputs.separate_photos
    return propagator


def _learn(inputs: RunInputs, propagator: Propagator, progress: Progress) -> None:
    """Gives the propagator the masks to learn from, and then the points."""
    propagator.add_support(_read_support(inputs, _choose_support(inputs)))
    points = in_classes(inputs.points, propagator.classes)
    propagator.add_points(labelled_pictures(points, inputs.answers, inputs.recording, progress))


@contextmanager
def taught_propagator(inputs: RunInputs, home: ResultsFolder, progress: Progress) -> Iterator[Propagator]:
    """Gives the propagator of the run in a folder, as it was before the first frame."""
    with _load(inputs, replace(_token_cache(inputs, home), reuse=True)) as propagator:
        _learn(inputs, propagator, progress)
        yield propagator


def _prepare(inputs: RunInputs, propagator: Propagator, stored: MaskStore | None, progress: Progress) -> list[str]:
    """Sets up the decoder and teaches the propagator. Bad input fails here, before any writing.

    It returns the warnings of masks that contradict the model.
    """
    recording = inputs.recording
    _announce(inputs, propagator)
    if propagator.device.type == "cuda" and not recording.photos:
        recording.hardware_decoder = faster_decoder(recording.paths[0], "cuda")
    if stored:
        recording.keep_frame_numbers(stored.frames, stored.series.time_s)
    _learn(inputs, propagator, progress)
    if recording.trim.cuts:
        recording.first_kept_index()
    return [] if stored else check_masks(inputs, propagator, _choose_support(inputs))


def _new_attributes(
    inputs: RunInputs, propagator: Propagator, source: MaskSource, overruled: list[str]
) -> StoreAttributes:
    points = in_classes(inputs.points, propagator.classes)
    attributes = describe_run(
        inputs.options,
        inputs.settings,
        inputs.masks,
        propagator,
        describe_source(inputs.recording),
        inputs.provenance,
        points,
    )
    return attributes.with_source(separate_photos=inputs.separate_photos).updated(
        model=attributes.model.model_copy(update={"overruled_masks": overruled}),
        inputs=inputs.digests,
        answers=list(inputs.answers),
        live=source.live_statistics,
    )


def _restore(propagator: Propagator, folder: ResultsFolder) -> int:
    """Brings the propagator to the stored checkpoint, and returns its frame, or -1 if there is none."""
    fields = read_checkpoint(folder)
    if fields is None:
        return -1
    checkpoint = Checkpoint(**fields)
    propagator.restore(checkpoint)
    return checkpoint.frame


def _frames_after(recording: Recording, last_done: int, writer: MaskWriter) -> Generator[Frame]:
    """Decodes the frames after this one, and keeps the store's count of damaged packets up to date."""

    def count_damage() -> None:
        if recording.damaged_packets != writer.attributes.source.damaged_packets:
            writer.attributes = writer.attributes.with_source(damaged_packets=recording.damaged_packets)

    # Damage is counted as it is decoded, so a video that has any is read from its start again.
    decode_after = -1 if writer.attributes.source.damaged_packets else last_done
    with closing(recording.frames(decode_after)) as frames:
        for frame in frames:
            if frame.index > last_done:
                count_damage()
                yield frame
    count_damage()


def _with_progress(
    frames: Iterator[Frame], recording: Recording, folder: ResultsFolder, done: int, progress: Progress
) -> Iterator[Frame]:
    """Passes the frames on, saving thumbnails and reporting progress as they go by."""
    thumbnails = ThumbnailWriter(folder.thumbnails, 1 if recording.photos else _THUMBNAIL_STRIDE)
    for count, frame in enumerate(frames, done + 1):
        thumbnails.offer(frame)
        progress("Segmenting", count, recording.expected_kept_frames)
        yield frame


def segment(
    inputs: RunInputs,
    folder: ResultsFolder,
    progress: Progress,
    source: MaskSource = PROPAGATE_ALL,
    home: ResultsFolder | None = None,
) -> None:
    """Gives every frame a mask, in the folder's store. A store that is there must be of this run, and is carried on.

    The keyframes' tokens are kept in `home`, if that is given.
    """
    started = time.perf_counter()
    recording = inputs.recording
    stored = MaskStore.open(folder.store) if folder.has_store else None
    with _load(inputs, _token_cache(inputs, home) if home else None) as propagator:
        loaded = time.perf_counter()
        overruled = _prepare(inputs, propagator, stored, progress)
        attributes = stored.attributes if stored else _new_attributes(inputs, propagator, source, overruled)
        if stored:
            log.info("Going on after %d stored frames.", stored.attributes.frames_done)
        last_done = _restore(propagator, folder) if stored and source.propagates_every_frame else -1
        rows_done = stored.row(last_done + 1) if stored else 0
        with (
            MaskWriter(folder, recording.size, attributes) as writer,
            closing(_frames_after(recording, last_done, writer)) as decoded,
        ):
            frames = _with_progress(decoded, recording, folder, rows_done, progress)
            for timed in source.masks(frames, TimedPropagation(propagator, inputs)):
                writer.append(timed.time_s, timed.mask)
            writer.flush()
            if source.propagates_every_frame and not stored:  # the time of a part would pass for a rate
                timings_s = {"startup": loaded - started, "segment": time.perf_counter() - loaded + inputs.checking_s}
                writer.attributes = writer.attributes.updated(timings_s=timings_s)
