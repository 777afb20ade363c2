"""Adam, and Muon for the convolutions of recipes that ask for it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from mmsr.errors import InputError
from mmsr.train.recipe import Training

_MOMENTUM = 0.9
_NARROWEST = 8


def make_optimiser(network: nn.Module, training: Training) -> torch.optim.Optimizer:
    """One group of parameters for each learning rate, which it holds as `peak_lr`."""
    factors = dict.fromkeys(network.parameters(), 1.0)
    modules = dict(network.named_modules())
    for rate in training.module_rates:
        if rate.module not in modules:
            parts = ", ".join(name for name, _ in network.named_children())
            raise InputError(f"module_rates: there is no `{rate.module}`. Choose among {parts}.")
        factors |= dict.fromkeys(modules[rate.module].parameters(), rate.factor)
    grouped = defaultdict(list)
    for parameter, factor in factors.items():
        grouped[factor].append(parameter)
    groups = [{"params": own, "peak_lr": training.learning_rate * f} for f, own in grouped.items()]
    kind = Muon if training.optimiser == "muon" else torch.optim.AdamW
    return kind(groups, betas=training.betas, weight_decay=training.weight_decay, fused=True)


class Muon(torch.optim.AdamW):
    """Momentum made orthogonal for each convolution's matrix (Jordan et al., 2024), which moves
    its weak directions as fast as its strong ones. All other parameters get AdamW. Updates have
    about the size of Adam's, so one learning rate serves both."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load without Adam's own loader, which wants a step count from every parameter."""
        torch.optim.Optimizer.__setstate__(self, state)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        alike = defaultdict(list)
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None or weight.ndim < 2 or min(weight.shape[:2]) < _NARROWEST:
                    continue
                if "momentum" not in self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                alike[weight.shape, group["lr"], group["weight_decay"]].append(weight)
        for (shape, rate, decay), weights in alike.items():  # few calls keep a GPU busy
            ahead = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, ahead, 1 - _MOMENTUM)
            torch._foreach_lerp_(ahead, momenta, _MOMENTUM)
            updates = _orthogonal(torch.stack(ahead).flatten(2))
            size = 0.2 * max(updates.shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - rate * decay)
            torch._foreach_add_(weights, updates.view(-1, *shape).unbind(), alpha=-rate * size)
            for weight in weights:
                weight.grad = None
        return super().step(closure)


def _orthogonal(matrices: Tensor) -> Tensor:
    """N×R×C matrices with their singular values brought near 1, by Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT.contiguous()
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    # The steps only ever multiply from the left, so they can run on the small Gram matrix.
    gram = matrices @ matrices.mT
    total = identity = torch.eye(gram.shape[1], device=gram.device).expand_as(gram)
    for _ in range(5):
        factor = torch.baddbmm(3.4445 * identity - 4.775 * gram, gram, gram, alpha=2.0315)
        total, gram = factor @ total, factor @ gram @ factor
    return total @ matrices
