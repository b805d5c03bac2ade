"""Training samples: views with their DINOv2 tokens. DINOv2 is frozen and slow, so each view goes through it once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize, size_of
from streamvos.core.threads import parallel_map, torch_thread_pool
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.models.encoder import FINEST_STRIDE, Encoder

_TUNING = TRAINING.views
_ENCODING_THREADS = 2


@dataclass(frozen=True)
class View:
    """A labelled crop to train on."""

    image: LabelledImage
    index: int
    """Its position in the cycle of resolutions at which DINOv2 sees augmented views."""
    augmented: bool


@dataclass(frozen=True)
class Sample:
    """A view as the training loop takes it, on the CPU."""

    rgb: Tensor
    """uint8 (height, width, 3), after `Encoder.balance`."""
    labels: Tensor
    """uint8, at stride 4."""
    tokens: Tensor
    """float16 (rows, columns, channels)."""
    augmented: bool

    def has_labels(self) -> bool:
        """Tells whether any pixel is labelled. A crop can miss all of a photo's points."""
        return bool((self.labels != UNLABELLED).any())


def _encode_view(view: View, encoder: Encoder) -> Sample:
    shares = _TUNING.dino_area_shares
    area_share = shares[view.index % len(shares)] if view.augmented else _TUNING.unaugmented_dino_area_share
    image = view.image
    rgb = encoder.balance(image.rgb)
    dino_size = encoder.dino_size(size_of(rgb), int(image.labels.size * area_share))
    tokens = encoder.dino_tokens(resize(rgb, dino_size)[None])[0]
    cell_centres = slice(FINEST_STRIDE // 2, None, FINEST_STRIDE)
    return Sample(
        rgb=torch.from_numpy(rgb),
        labels=torch.from_numpy(image.labels[cell_centres, cell_centres].copy()),
        tokens=tokens.permute(1, 2, 0).to("cpu", torch.float16),
        augmented=view.augmented,
    )


def encode_views(views: Iterable[View], encoder: Encoder) -> Iterator[Sample]:
    """Runs DINOv2 on the views in parallel, and yields their samples in order."""
    pool = torch_thread_pool(_ENCODING_THREADS, max(1, torch.get_num_threads() // _ENCODING_THREADS))
    return parallel_map(lambda view: _encode_view(view, encoder), views, pool)
