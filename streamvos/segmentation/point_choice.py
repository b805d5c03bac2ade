"""Chooses the pixels whose labels would teach the most: active learning by k-means, and then by doubt."""

from collections.abc import Collection, Mapping

import torch
from sklearn.cluster import KMeans
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.segmentation.gaussian_process import LaplaceClassifier, Logits
from streamvos.segmentation.point_features import PointFeatures, PointKernel

_TUNING = SEGMENTATION.point_choice


def _typical_of_each_kind(candidates: PointFeatures) -> list[int]:
    """Clusters the candidates' tokens, and gives the one nearest to each centre, the largest cluster's first."""
    tokens = candidates.tokens[:, :: _TUNING.kind_channel_stride].cpu().numpy()
    kinds = KMeans(min(_TUNING.kinds, len(tokens)), n_init=1, random_state=0)
    nearest = torch.as_tensor(kinds.fit_transform(tokens).argmin(0))
    sizes = torch.as_tensor(kinds.labels_).bincount(minlength=len(nearest))
    return list(dict.fromkeys(nearest[sizes.argsort(descending=True, stable=True)].tolist()))


class PointChooser:
    """Chooses among candidate pixels, which it knows by their rows. The same labels always give the same choice."""

    def __init__(self, candidates: PointFeatures) -> None:
        self._candidates = candidates
        self._kernel = PointKernel(candidates)
        self._prior = self._kernel.prior(candidates)
        self._typical_rows = _typical_of_each_kind(candidates)
        self._columns: dict[int, Tensor] = {}
        """The kernel from every candidate to each one that has been labelled or chosen."""

    def _kernel_to(self, rows: list[int]) -> Tensor:
        new_rows = [row for row in rows if row not in self._columns]
        if new_rows:
            kernel = self._kernel(self._candidates, self._candidates[new_rows])
            self._columns.update(zip(new_rows, kernel.unbind(1), strict=True))
        return torch.stack([self._columns[row] for row in rows], 1)

    def _posterior(self, coral_shares: Mapping[int, float]) -> Logits:
        if not coral_shares:
            return self._prior
        rows = list(coral_shares)
        kernel = self._kernel_to(rows)
        labels = kernel.new_tensor(list(coral_shares.values()))
        return LaplaceClassifier(kernel[rows], self._prior.means[rows], labels).posterior(kernel, self._prior)

    def choose(self, is_coral: Mapping[int, bool], count: int, passed: Collection[int] = ()) -> list[int]:
        """Gives up to `count` rows that are neither labelled in `is_coral` nor `passed`.

        The first are typical of each kind of seabed. Later ones are those on which the posterior is least sure of its
        side, weighted by how far a label could move it.
        """
        coral_shares = {row: float(label) for row, label in is_coral.items()}
        taken = {*is_coral, *passed}
        chosen: list[int] = []
        while len(chosen) < count and len(taken) < len(self._candidates):
            logits = self._posterior(coral_shares)
            probabilities = logits.probabilities
            gains = probabilities * (1 - probabilities) * logits.variances.sqrt()
            gains[list(taken)] = -1
            row = next((row for row in self._typical_rows if row not in taken), int(gains.argmax()))
            coral_shares[row] = float(probabilities[row])  # the expected label keeps the next choice away from it
            taken.add(row)
            chosen.append(row)
        return chosen
