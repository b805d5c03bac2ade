"""Training views with their DINOv2 tokens. It is frozen and dear, so each view goes through it once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.core.images import resize, size_of, size_with_area
from streamvos.core.threads import parallel_map, torch_thread_pool
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.models.backbones import PATCH_PX
from streamvos.models.encoder import TOKEN_WIDTH, Encoder

PLAIN_EVERY = 12
# DINOv2's pixels over the CNN's. One decoder serves every preset because it has seen all of these.
_MEANING_SHARES = (0.33, 0.5, 0.75)
_PROTOTYPES = 256


@dataclass(frozen=True)
class Sample:
    rgb: Tensor
    labels: Tensor
    """At stride 4."""
    tokens: Tensor
    """(height, width, channels)."""
    plain: bool


def encode_views(views: Iterable[tuple[int, LabelledImage]], encoder: Encoder) -> Iterator[Sample]:
    """Each view comes with its turn, which picks its resolution. Every PLAIN_EVERY-th turn is an unaltered view."""

    def encode(turn: int, view: LabelledImage) -> Sample:
        plain = turn % PLAIN_EVERY == 0
        share = _MEANING_SHARES[1 if plain else turn % len(_MEANING_SHARES)]
        small = resize(view.rgb, size_with_area(size_of(view.rgb), int(view.labels.size * share), PATCH_PX))
        tokens = encoder.tokens(small[None])[0].permute(1, 2, 0).to("cpu", torch.float16)
        return Sample(torch.from_numpy(view.rgb), torch.from_numpy(view.labels[2::4, 2::4].copy()), tokens, plain)

    return parallel_map(lambda view: encode(*view), views, torch_thread_pool(2, max(1, torch.get_num_threads() // 2)))


def summarise_tokens(samples: Sequence[Sample], seed: int = 0) -> tuple[Tensor, float]:
    """Prototypes of the unaltered views, by spherical k-means, and how like them the least typical 2% are."""
    torch.manual_seed(seed)
    tokens = [s.tokens[::2, ::2, -TOKEN_WIDTH:].flatten(0, 1) for s in samples if s.plain]
    units = F.normalize(torch.cat(tokens).float(), dim=1)
    # With few views, each would be its own prototype and every other picture would seem strange.
    prototypes = units[torch.randperm(len(units))[: min(_PROTOTYPES, 2 * len(tokens))]]
    for _ in range(10):
        similarity, nearest = (units @ prototypes.T).max(1)
        prototypes = F.normalize(prototypes.index_add(0, nearest, units), dim=1)
    return prototypes, float(similarity.quantile(0.02))
