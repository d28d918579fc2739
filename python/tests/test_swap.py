"""What PyTorch's function takes, ours takes. Needs a GPU, and expecttest for OpInfo. Run: pytest python/tests"""

import axisfold_torch as aft
import numpy as np
import pytest
import torch
from test_functions import CALLS, DIFFERENTIABLE, TORCH, normal, targets_for, with_gradient
from torch.testing import assert_close
from torch.testing._internal.common_methods_invocations import op_db


def name_of(op):
    return op.name.removeprefix("nn.functional.").lstrip("_")


OPS = {f"{op.name}.{op.variant_test_name}": op for op in op_db if name_of(op) in aft.__all__}
SWAPS = [name for name in CALLS if name != "sample"]


def test_opinfo_has_samples_for_every_function_of_pytorchs():
    assert {name_of(op) for op in OPS.values()} == set(vars(TORCH)) - {"min_softmax", "sample"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.int32, torch.complex64], ids=str)
@pytest.mark.parametrize("name", OPS)
def test_opinfos_samples_give_pytorchs_results_and_gradients(name, dtype):
    op = OPS[name]
    ours = getattr(aft, name_of(op))
    dtype = dtype if op.supports_dtype(dtype, "cuda") else torch.float64
    differentiates = dtype == torch.float64 and op.supports_autograd
    for sample in op.sample_inputs("cuda", dtype, requires_grad=differentiates):
        got, wanted = (each(sample.input, *sample.args, **sample.kwargs) for each in (ours, op.op))
        assert type(got) is type(wanted), sample
        if name_of(op) == "topk":  # PyTorch's ties, and its winners unless they are sorted, are in any order.
            dim = sample.args[1] if len(sample.args) > 1 else -1
            got, wanted = (each.values.sort(dim).values for each in (got, wanted))
        assert_close(got, wanted, equal_nan=True, msg=lambda text, sample=sample: f"{text}\n{sample}")
        got, wanted = (each if isinstance(each, torch.Tensor) else each[0] for each in (got, wanted))
        if differentiates and wanted.requires_grad and name_of(op) != "segment_reduce":
            incoming = torch.randn_like(wanted)
            gradients = (torch.autograd.grad(each, sample.input, incoming) for each in (got, wanted))
            assert_close(*gradients, equal_nan=True, msg=lambda text, sample=sample: f"{text}\n{sample}")


class Tagged(torch.Tensor):
    pass


INPUTS = {
    "cpu": lambda: normal(3, 4, 5).cpu(),
    "nine dimensions": lambda: normal(3, 4, 5, 1, 1, 1, 1, 1, 2),
    "subclass": lambda: normal(3, 4, 5).as_subclass(Tagged),
}


@pytest.mark.parametrize("kind", INPUTS)
@pytest.mark.parametrize("name", CALLS)
def test_any_tensor_is_taken(name, kind):
    x = INPUTS[kind]()
    assert type(CALLS[name](aft, x)) is type(x)
    assert_close(*(with_gradient(lambda x, lib=lib: CALLS[name](lib, x), x) for lib in (aft, TORCH)))


@pytest.mark.parametrize("name", SWAPS)
def test_vmap_and_grad_follow_pytorch(name):
    x = normal(2, 3, 4, 5)
    transforms = [torch.func.vmap]
    if name in DIFFERENTIABLE:
        transforms.append(lambda call: torch.func.vmap(torch.func.grad(lambda x: call(x).cos().sum())))
        transforms.append(lambda call: lambda x: torch.func.jvp(call, (x[0],), (x[1],)))
    for transform in transforms:
        assert_close(*(transform(lambda x, lib=lib: CALLS[name](lib, x))(x) for lib in (aft, TORCH)))


def test_fx_traces_a_model():
    def model(x, target):
        terms = [aft.softmax(x, 1), aft.log_softmax(x, -1), aft.max(x, 0)[0], aft.logsumexp(x, 0), aft.sum(x, 0)]
        return sum(terms) * aft.cross_entropy(x, target) + aft.topk(x, 1)[0]

    x = normal(5, 4)
    assert_close(torch.fx.symbolic_trace(model)(x, targets_for(x)), model(x, targets_for(x)))


@pytest.mark.parametrize(
    "call",
    [
        lambda lib, x: lib.softmax(x, 1, _stacklevel=5),
        lambda lib, x: lib.log_softmax(x, np.int64(1), 3, torch.float32),
        lambda lib, x: lib.argmax(x, axis=np.int32(1), keepdims=True),
        lambda lib, x: lib.amax(x, axis=(np.int64(0), 1)),
        lambda lib, x: lib.logsumexp(x, axis=np.int64(1)),
        lambda lib, x: lib.sum(x, axis=np.int64(0), dtype=torch.float64),
        lambda lib, x: lib.max(x, np.int64(0)).values,
        lambda lib, x: lib.max(x, -x),
        lambda lib, x: lib.var_mean(x, False),
        lambda lib, x: lib.topk(x, np.int64(2), axis=np.int64(0)).values,
        lambda lib, x: lib.cross_entropy(x, x.argmax(1).byte(), ignore_index=np.int64(255)),
        lambda lib, x: lib.cross_entropy(x, x.float().softmax(1)),
    ],
)
def test_pytorchs_other_spellings_give_its_results_and_types(call):
    x = normal(5, 7, dtype=torch.bfloat16)
    assert_close(call(aft, x), call(TORCH, x))
