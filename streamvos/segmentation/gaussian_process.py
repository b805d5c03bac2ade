"""Gaussian process classification by the Laplace approximation (Rasmussen and Williams 2006, algorithms 3.1 and 3.2).

scikit-learn's has no prior mean, which here is the model's own prediction.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

_MAX_NEWTON_STEPS = 30
_MAX_HALVINGS = 10
_TOLERANCE_NATS = 1e-2


@dataclass(frozen=True)
class Logits:
    """A normal distribution of the logit at each of some points."""

    means: Tensor
    variances: Tensor

    @property
    def probabilities(self) -> Tensor:
        """The expected probabilities, by MacKay's probit approximation."""
        return (self.means / (1 + math.pi / 8 * self.variances).sqrt()).sigmoid()


class LaplaceClassifier:
    """The posterior of a latent logit, given yes-or-no labels on some points."""

    def __init__(self, gram: Tensor, prior_logits: Tensor, labels: Tensor) -> None:
        """Finds the posterior's mode by damped Newton steps. `gram` is the kernel (n, n), and `labels` are 0 or 1."""

        def loss_of(coefficients: Tensor) -> float:
            shift = gram @ coefficients
            misfit = F.binary_cross_entropy_with_logits(prior_logits + shift, labels, reduction="sum")
            return float(misfit + coefficients @ shift / 2)

        self.coefficients = torch.zeros_like(prior_logits)
        """The kernel to the labelled points, times these, is what the posterior adds to the prior's logit."""
        loss = loss_of(self.coefficients)
        for _ in range(_MAX_NEWTON_STEPS):
            step = self._newton_target(gram, prior_logits, labels) - self.coefficients
            trials = (self.coefficients + step / 2**halvings for halvings in range(_MAX_HALVINGS))
            self.coefficients = next((trial for trial in trials if loss_of(trial) <= loss), self.coefficients)
            previous_loss, loss = loss, loss_of(self.coefficients)
            if previous_loss - loss < _TOLERANCE_NATS:
                break

    def _newton_target(self, gram: Tensor, prior_logits: Tensor, labels: Tensor) -> Tensor:
        """Factorises the Hessian at the current coefficients, and gives those that a full step leads to."""
        shift = gram @ self.coefficients
        probabilities = (prior_logits + shift).sigmoid()
        curvatures = probabilities * (1 - probabilities)
        self._root_curvatures = roots = curvatures.sqrt()[:, None]
        self._cholesky = torch.linalg.cholesky(torch.eye(len(gram), device=gram.device) + roots * gram * roots.T)
        pull = (curvatures * shift + labels - probabilities)[:, None]
        return (pull - roots * torch.cholesky_solve(roots * (gram @ pull), self._cholesky))[:, 0]

    def posterior(self, kernel: Tensor, prior: Logits) -> Logits:
        """Updates the prior at other points, from their kernel (points, n) to the labelled ones."""
        solved: Tensor = torch.linalg.solve_triangular(self._cholesky, self._root_curvatures * kernel.T, upper=False)
        variances = (prior.variances - solved.square().sum(0)).clamp(min=0)
        return Logits(prior.means + kernel @ self.coefficients, variances)
