"""The random forest of the 2019 ImageCLEFcoral entry: its four features, and its trees as plain arrays."""

from collections.abc import Sequence
from typing import Any, Self

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from streamvos.core.images import resize, size_of, size_with_area, to_grey
from streamvos.core.types import Array
from streamvos.formats.annotations.imageclef import WORKING_PIXELS

_WINDOW = 5
_STRIDE = 4


def pixel_features(rgb: Array) -> Array:
    """float32 (height, width, 4), at every fourth pixel of the working size.

    Of each 5x5 neighbourhood: the grey mean, standard deviation and entropy, and the share of warm hues.
    """
    rgb = resize(rgb, size_with_area(size_of(rgb), WORKING_PIXELS, _STRIDE))
    hue = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)[..., 0] / 256

    def neighbourhoods(plane: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(plane, _WINDOW // 2, "reflect"), (_WINDOW,) * 2)
        picked = windows[_STRIDE // 2 :: _STRIDE, _STRIDE // 2 :: _STRIDE]
        return picked.reshape(*picked.shape[:2], -1)

    levels = neighbourhoods(to_grey(rgb))
    shares = (levels[..., None] == levels[..., None, :]).sum(-1, dtype=np.uint8) / np.float32(_WINDOW**2)
    warm = neighbourhoods((hue < 0.34) | (hue > 0.73))
    return np.dstack([levels.mean(-1), levels.std(-1), -np.log2(shares).mean(-1), warm.mean(-1)]).astype(np.float32)


class Forest(nn.Module):
    """All trees' nodes in one list. A leaf's two branches lead to itself."""

    def __init__(self, roots: Tensor, branches: Tensor, feature: Tensor, threshold: Tensor, shares: Tensor) -> None:
        super().__init__()
        self.roots, self.branches = nn.Buffer(roots), nn.Buffer(branches)
        self.feature, self.threshold, self.shares = nn.Buffer(feature), nn.Buffer(threshold), nn.Buffer(shares)

    @classmethod
    def of(cls, trees: Sequence[Any], merge: Array) -> Self:
        """From scikit-learn's trees. `merge` takes the shares of their classes to those of ours."""
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        branches = [
            root
            + np.where(tree.children_left < 0, np.arange(tree.node_count), [tree.children_left, tree.children_right]).T
            for root, tree in zip(roots, trees, strict=True)
        ]
        feature, threshold, shares = (
            np.concatenate([getattr(t, n) for t in trees]) for n in ("feature", "threshold", "value")
        )
        arrays = (
            roots,
            np.concatenate(branches),
            feature.clip(0),
            threshold,
            (shares[:, 0] @ merge).astype(np.float16),
        )
        return cls(*(torch.from_numpy(np.ascontiguousarray(array)) for array in arrays))

    def probabilities(self, rows: Tensor) -> Tensor:
        total = torch.zeros(len(rows), self.shares.shape[1], device=rows.device)
        for root in self.roots:
            before, nodes = torch.full((len(rows),), -1, device=rows.device), root.expand(len(rows))
            while not torch.equal(before, nodes):
                above = rows.gather(1, self.feature[nodes, None])[:, 0] > self.threshold[nodes]
                before, nodes = nodes, torch.maximum(self.branches.take(2 * nodes + above), nodes)
            total += self.shares[nodes]
        return total / len(self.roots)

    def forward(self, rgb: Tensor) -> Tensor:
        features = torch.from_numpy(np.stack([pixel_features(picture) for picture in rgb.cpu().numpy()]))
        shares = self.probabilities(features.flatten(0, 2).to(self.roots.device))
        return (shares + 1e-4).log().unflatten(0, features.shape[:3]).permute(0, 3, 1, 2)
