"""A linear layer in 8-bit integers, for x86 CPUs that have no half precision."""

import torch
from torch import Tensor, nn

_LEVELS, _ZERO = 127, 128


class Int8Linear(nn.Module):
    """Takes (pictures, tokens, width), which it overwrites.

    What all of a picture's tokens share is worked out in float32. Rounding errors in that part would not average out,
    and would shift the cover of the whole picture.
    """

    def __init__(self, exact: nn.Linear) -> None:
        super().__init__()
        self.exact, weight = exact, exact.weight.detach()
        # AVX2 adds the products of each two neighbours in 16 bits, so their sum has to be in range too.
        largest = torch.cat([weight, weight.unflatten(1, (-1, 2)).sum(2)], 1).abs().amax(1)
        self._steps = largest.clamp(min=1e-12) / _LEVELS
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._steps[:, None]).round().to(torch.int8), None)

    def forward(self, tokens: Tensor) -> Tensor:
        shared = tokens[:, ::4].mean(1, True)
        own = tokens.sub_(shared)
        steps = torch.maximum(own.amax(2, True), -own.amin(2, True)).clamp(min=1e-12) / _LEVELS
        rounded = own.mul_(1 / steps).add_(_ZERO + 0.5).int().to(torch.uint8)  # twice as quick as in one step
        product = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, _ZERO, self._packed, self._steps, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.exact(shared), product, steps, out=product)
