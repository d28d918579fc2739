"""The operators under PyTorch's tracing and autograd. Needs a GPU. Run: pytest examples/pytorch"""

from collections.abc import Callable

import pytest
import torch
from axisfold_torch import Argmax, Argmin, ConvMinSoftmax
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx

Call = Callable[[Tensor], Tensor]

TRACERS: dict[str, Callable[[nn.Module, Tensor], Call]] = {
    "make_fx": lambda module, x: make_fx(module)(x),
    "compile": lambda module, x: torch.compile(module, fullgraph=True),
    "export": lambda module, x: torch.export.export(module, (x,)).module(),
}


def volume() -> Tensor:
    return torch.randn(2, 3, 6, 7, 8, device="cuda")


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_traced_module_is_right_on_new_data(tracer: str) -> None:
    fused = ConvMinSoftmax(3, 5, 3).cuda()
    for ours, theirs in [
        (Argmax(1), lambda x: x.argmax(1)),
        (Argmin(-1), lambda x: x.argmin(-1)),
        (fused, lambda x: fused.conv(x).amin(2).softmax(1)),
    ]:
        traced = TRACERS[tracer](ours, volume())
        x = volume()
        torch.testing.assert_close(traced(x), theirs(x), rtol=1e-3, atol=0)


def test_the_operators_pass_opcheck() -> None:
    x = volume().transpose(1, 3)
    torch.library.opcheck(torch.ops.axisfold.argmax, (x, 1))
    torch.library.opcheck(torch.ops.axisfold.argmin, (x, -1))
    torch.library.opcheck(torch.ops.axisfold.min_softmax, (x, 2, 1))


@pytest.mark.parametrize("compiled", [False, True])
def test_a_needed_gradient_raises(compiled: bool) -> None:
    module = ConvMinSoftmax(3, 5, 3).cuda()
    y = (torch.compile(module) if compiled else module)(volume())
    with pytest.raises(RuntimeError, match="has no backward"):
        y.square().sum().backward()


def test_a_lazy_negation_counts() -> None:
    x = volume()
    negated = torch._neg_view(x)
    assert torch.equal(Argmax(1)(negated), x.argmin(1))
    assert torch.equal(Argmin(1)(negated), x.argmax(1))
    torch.testing.assert_close(
        torch.ops.axisfold.min_softmax(negated, 2, 1), (-x).amin(2).softmax(1), rtol=2e-5, atol=0
    )


def test_a_cpu_tensor_is_refused() -> None:
    with pytest.raises(RuntimeError, match="takes CUDA tensors"):
        Argmax(0)(torch.zeros(3))
