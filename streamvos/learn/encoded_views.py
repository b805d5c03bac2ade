"""Training samples: views with their DINOv2 tokens. DINOv2 is frozen and slow, so each view goes through it once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize, size_of, size_with_area
from streamvos.core.threads import parallel_map, torch_thread_pool
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.models.backbones import PATCH_PX
from streamvos.models.encoder import FINEST_STRIDE, Encoder

_TUNING = TRAINING.views
_ENCODING_THREADS = 2


@dataclass(frozen=True)
class View:
    """A labelled crop to train on."""

    image: LabelledImage
    index: int
    """Its position in the cycle that decides which views are augmented, and at what resolution DINOv2 sees each."""


@dataclass(frozen=True)
class Sample:
    """A view as the training loop takes it, on the CPU."""

    rgb: Tensor
    """uint8 (height, width, 3)."""
    labels: Tensor
    """uint8, at stride 4."""
    tokens: Tensor
    """float16 (rows, columns, channels)."""
    augmented: bool

    def has_labels(self) -> bool:
        """Tells whether any pixel is labelled. A crop can miss all of a photo's points."""
        return bool((self.labels != UNLABELLED).any())


def is_augmented(view_index: int) -> bool:
    """Tells whether the view at this position in the cycle is an augmented one."""
    return view_index % _TUNING.unaugmented_every != 0


def _encode_view(view: View, encoder: Encoder) -> Sample:
    augmented = is_augmented(view.index)
    shares = _TUNING.dino_area_shares
    area_share = shares[view.index % len(shares)] if augmented else _TUNING.unaugmented_dino_area_share
    image = view.image
    dino_size = size_with_area(size_of(image.rgb), int(image.labels.size * area_share), PATCH_PX)
    tokens = encoder.dino_tokens(resize(image.rgb, dino_size)[None])[0]
    cell_centres = slice(FINEST_STRIDE // 2, None, FINEST_STRIDE)
    return Sample(
        rgb=torch.from_numpy(image.rgb),
        labels=torch.from_numpy(image.labels[cell_centres, cell_centres].copy()),
        tokens=tokens.permute(1, 2, 0).to("cpu", torch.float16),
        augmented=augmented,
    )


def encode_views(views: Iterable[View], encoder: Encoder) -> Iterator[Sample]:
    """Runs DINOv2 on the views in parallel, and yields their samples in order."""
    pool = torch_thread_pool(_ENCODING_THREADS, max(1, torch.get_num_threads() // _ENCODING_THREADS))
    return parallel_map(lambda view: _encode_view(view, encoder), views, pool)
