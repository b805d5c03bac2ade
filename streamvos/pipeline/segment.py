"""The first stage: decode, propagate and store."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from streamvos.core.classes import UNLABELLED, describe_coral
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, resize_labels
from streamvos.core.progress import Progress
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array
from streamvos.formats.masks.mask_set import source_path
from streamvos.live.reuse import EarlierMasks
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.propagator_setup import describe_run, load_propagator
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.source import describe_source
from streamvos.store.thumbnails import ThumbnailWriter
from streamvos.store.writer import Masked, MaskWriter, read_checkpoint
from streamvos.video.decoding import faster_decoder
from streamvos.video.frames import Frame

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator

log = logging.getLogger("streamvos")
_THUMBNAIL_EVERY = 8


def _labels(job: RunInputs, frame: int) -> Array | None:
    if frame not in job.masks or job.ignored is None:
        return job.masks.get(frame)
    return np.where(resize_labels(job.ignored, job.recording.size), np.uint8(UNLABELLED), job.masks[frame])


def _lessons(job: RunInputs) -> Iterator[tuple[int, Picture, Array]]:
    """Labelled frames spread over the recording. The last is always among them, which shows that all of them exist."""
    from streamvos.segmentation.recogniser import MAX_SUPPORT_FRAMES

    wanted = set(evenly_spaced(list(job.masks), MAX_SUPPORT_FRAMES))
    for frame in job.recording.frames_at(wanted):
        wanted.remove(frame.index)
        labels = _labels(job, frame.index)
        assert labels is not None
        yield frame.index, frame.picture, labels
    if wanted:
        source = source_path(job.masks.sources[max(wanted)])
        raise InputError(f"{source}: the video ends before frame {max(wanted)}. Frames count from 0.")


def _announce(job: RunInputs, propagator: "Propagator") -> None:
    if len(job.masks) == 1:
        log.info("Learning from %s (frame %d).", job.masks.path, *job.masks)
    elif job.masks:
        log.info("Learning from %s (%d labelled frames).", job.masks.path, len(job.masks))
    else:
        log.info(
            "No mask was given or found beside the video, so the %r model works alone.", propagator.model.card.name
        )
    if not all(c.coral for c in propagator.classes):
        log.info("Live coral is %s.", describe_coral(propagator.classes))


def _results(
    job: RunInputs, frames: Iterable[Frame], propagator: "Propagator", earlier: EarlierMasks
) -> Iterator[tuple[float, Masked]]:
    """Each frame's time and final mask, in order."""
    times_s: dict[int, float] = {}
    before, before_was_fed = None, True

    def timed(finals: Iterable[Masked]) -> Iterator[tuple[float, Masked]]:
        return ((times_s.pop(final.frame), final) for final in finals if final.frame in times_s)

    for frame in frames:
        labels, follows = _labels(job, frame.index), before if before and before.index == frame.index - 1 else None
        # After a break there is no motion to be had from the earlier masks: theirs is from a frame that is left out.
        usable = labels is None and (follows or frame.index == 0)
        found = earlier.find(frame.index, frame.time_s, follows and follows.time_s) if usable else None
        if found:
            yield from timed(propagator.finish())
            yield frame.time_s, found
        else:
            if follows and not before_was_fed:  # only for the motion from it to this frame
                yield from timed(propagator.feed(follows.index, follows.picture, None, follows.damaged))
            times_s[frame.index] = frame.time_s
            yield from timed(propagator.feed(frame.index, frame.picture, labels, frame.damaged))
        before, before_was_fed = frame, not found
    yield from timed(propagator.finish())


def segment(
    job: RunInputs, folder: ResultsFolder, progress: Progress, resume: bool = False, live: Sequence[MaskStore] = ()
) -> None:
    """Without `resume`, earlier results are removed, but only once all the input has proved good.

    Frames that have a mask in one of the `live` stores keep it.
    """
    recording, start = job.recording, time.perf_counter()
    propagator = load_propagator(job.options, job.settings, job.masks, job.ignored)
    loaded, propagator.size = time.perf_counter(), recording.size
    _announce(job, propagator)
    if propagator.device.type == "cuda" and not recording.photos:
        recording.hardware = faster_decoder(recording.paths[0], "cuda")
    stored = MaskStore.open(folder.store) if resume else None
    if stored:
        recording.number_as(stored.frames, stored.series.time_s)
    propagator.add_support(_lessons(job))
    if recording.trim.cuts:
        recording.first_kept()
    checkpoint = read_checkpoint(folder) if resume and not live else None
    if stored:
        attributes = stored.attributes
        log.info("Going on after %d stored frames.", attributes.frames_done)
    else:
        folder.clear()
        attributes = describe_run(
            job.options, job.settings, job.masks, propagator, describe_source(recording, folder.path)
        )
        attributes.inputs, attributes.live = job.inputs, live[-1].attributes.live if live else None
    if checkpoint:
        propagator.restore(checkpoint)
    thumbnails = ThumbnailWriter(folder.thumbnails, 1 if recording.photos else _THUMBNAIL_EVERY)
    earlier = EarlierMasks(live, recording.size, propagator.classes)

    def shown(frames: Iterable[Frame], done: int) -> Iterator[Frame]:
        for count, frame in enumerate((frame for frame in frames if frame.index > after), done + 1):
            thumbnails.offer(frame)
            attributes.source.damaged_packets = recording.damaged_packets
            progress("Segmenting", count, recording.expected_kept)
            yield frame
        attributes.source.damaged_packets = recording.damaged_packets

    after, done = (checkpoint.frame, stored.row(checkpoint.frame) + 1) if stored and checkpoint else (-1, 0)
    # Damage is counted as it is decoded, so a video that has any is read from its start again.
    frames = recording.frames(-1 if attributes.source.damaged_packets else after)
    with MaskWriter(folder, recording.size, attributes) as writer, closing(frames):
        for time_s, final in _results(job, shown(frames, done), propagator, earlier):
            writer.append(time_s, final)
    if not resume and not live:  # the time of a part would pass for a rate
        store = MaskStore.open(folder.store)
        store.attributes.timings_s = {
            "startup": loaded - start,
            "segment": time.perf_counter() - loaded + job.checking_s,
        }
        store.save_attributes()
