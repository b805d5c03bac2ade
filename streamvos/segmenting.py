"""The first stage: decode, propagate and store."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from recon.pictures import Array, Picture
from recon.workspace import Progress
from streamvos.errors import InputError
from streamvos.formats.user_masks import UserMasks
from streamvos.segment.propagator import Propagator
from streamvos.segment.recogniser import MOST_LESSONS
from streamvos.store.folder import ResultsFolder
from streamvos.store.masks import MaskWriter
from streamvos.store.schema import Attributes
from streamvos.store.thumbnails import ThumbnailWriter
from streamvos.video.recording import Recording

_THUMBNAIL_EVERY = 8


def lessons(recording: Recording, masks: UserMasks) -> Iterator[tuple[int, Picture, Array]]:
    """Labelled frames spread over the recording. The last is always among them, which shows that all of them exist."""
    frames = np.array(list(masks), int)
    wanted = set(frames[np.linspace(0, len(frames) - 1, min(len(frames), MOST_LESSONS)).round().astype(int)].tolist())
    for frame in recording.frames_at(wanted):
        wanted.remove(frame.index)
        yield frame.index, frame.picture, masks[frame.index]
    if wanted:
        raise InputError(f"{masks.paths[max(wanted)]}: the video ends before frame {max(wanted)}. Frames count from 0.")


def segment(
    recording: Recording,
    masks: UserMasks,
    propagator: Propagator,
    folder: ResultsFolder,
    attributes: Attributes,
    progress: Progress,
) -> None:
    thumbnails = ThumbnailWriter(folder.thumbnails, 1 if recording.photos else _THUMBNAIL_EVERY)
    times_s: deque[float] = deque()
    with MaskWriter(folder.store, recording.size, attributes) as writer, closing(recording.frames()) as frames:
        for frame in frames:
            times_s.append(frame.time_s)
            thumbnails.offer(frame)
            for final in propagator.feed(frame.picture, masks.get(frame.index)):
                writer.append(times_s.popleft(), final)
            progress("Segmenting", frame.index + 1, recording.expected_frames)
        for final in propagator.finish():
            writer.append(times_s.popleft(), final)
        attributes.source.damaged_packets = recording.damaged_packets
