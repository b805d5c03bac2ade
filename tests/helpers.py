import numpy as np

from streamvos.classes import CORAL, UNKNOWN
from streamvos.segment.motion import MotionTracker, seabed_shift
from streamvos.segment.records import FrameMask
from streamvos.segment.scheme import pair
from streamvos.settings import load_settings
from streamvos.store.folder import ResultsFolder
from streamvos.store.schema import Attributes, ModelNote
from streamvos.store.source import describe_source
from streamvos.store.writer import MaskWriter
from streamvos.survey import Survey
from streamvos.video.recording import Recording


def attributes_for(recording, folder, classes=CORAL):
    return Attributes(
        streamvos_version="test",
        classes=list(classes),
        settings=load_settings().model_dump(mode="json"),
        survey=Survey(),
        model=ModelNote(name="truth", coral_means="rendered colonies", credit=""),
        source=describe_source(recording, folder),
    )


def exact_mask(frame, labels, motion=(0, 0, 0), others=()):
    """UNKNOWN in `labels` stands for what is not seabed."""
    is_coral = (labels > 0) & (labels != UNKNOWN) & ~np.isin(labels, others)
    scores = np.stack([is_coral, labels != UNKNOWN]) * np.uint8(255)
    return FrameMask(
        frame,
        labels.shape[::-1],
        motion,
        1.0,
        0.0,
        False,
        scores,
        pair(labels * is_coral, labels * (labels != UNKNOWN) * ~is_coral),
    )


def store_true_masks(video, labels_of, folder, classes=CORAL):
    """A results folder as if the recogniser were perfect, so that later stages can be tested for exact answers."""
    recording, tracker = Recording([video]), MotionTracker((320, 184), load_settings().segment)
    folder.mkdir(parents=True)
    with MaskWriter(ResultsFolder(folder), recording.size, attributes_for(recording, folder, classes)) as writer:
        for frame in recording.frames():
            view = tracker.look(frame.index, frame.picture.rgb((320, 184)))
            motion = seabed_shift(view, np.ones((184, 320), bool))
            writer.append(frame.time_s, exact_mask(frame.index, labels_of(frame.index), motion))
    return folder


def true_cover_pct(dive):
    return 100 * (dive.reef.forms[dive.seen()] > 0).mean()


def overlap(first, second):
    return ((first > 0) & (second > 0)).sum() / max(((first > 0) | (second > 0)).sum(), 1)
