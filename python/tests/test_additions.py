"""The functions and keywords that PyTorch lacks. Needs a GPU. Run: pytest python/tests"""

import math

import axisfold_torch as aft
import pytest
import torch
from test_functions import normal, with_gradient
from torch.testing import assert_close


def kept(x):
    """The first line has nothing left."""
    return (
        torch.arange(x.shape[0], device=x.device)[:, None, None] * torch.arange(x.shape[2], device=x.device)
    ) % 3 == 1


def offsets(x):
    return torch.arange(6, device=x.device, dtype=torch.int32).square() // 3 + 1


def finite(y):
    return y.where(y > -math.inf, 7)


def masked_softmax(logits, mask):
    return logits.where(mask, -1e300).softmax(-1).where(mask, 0)


def top_three(logits):
    return logits.where(logits >= logits.topk(3).values[..., -1:], -math.inf)


def by_segment(function, x):
    return [function(part) for part in x.tensor_split(offsets(x).tolist())[1:-1]]


# Ours, and the same spelled out.
CASES = {
    "scale": (lambda x: aft.softmax(x, 1, scale=0.5), lambda x: (x / 2).softmax(1)),
    "negative scale": (lambda x: aft.softmax(x, 1, scale=-1), lambda x: (-x).softmax(1)),
    "bias": (lambda x: aft.softmax(x, -1, scale=2, bias=x[0]), lambda x: (2 * x + x[0]).softmax(-1)),
    "log, bias": (lambda x: aft.log_softmax(x, 0, bias=x[:, :1]), lambda x: (x + x[:, :1]).log_softmax(0)),
    "mask": (lambda x: aft.softmax(x, -1, scale=2, mask=kept(x)), lambda x: masked_softmax(2 * x, kept(x))),
    "log, bias, mask": (
        lambda x: finite(aft.log_softmax(x, -1, bias=x[0], mask=kept(x))),
        lambda x: (x + x[0]).where(kept(x), -1e300).log_softmax(-1).where(kept(x), 7),
    ),
    "logsumexp, bias": (
        lambda x: aft.logsumexp(x, (0, 2), scale=2, bias=x[0]),
        lambda x: (2 * x + x[0]).logsumexp((0, 2)),
    ),
    "logsumexp, mask": (
        lambda x: aft.logsumexp(x, (0, 2), True, mask=kept(x)),
        lambda x: x.where(kept(x), -1e300).logsumexp((0, 2), True),
    ),
    "top_k": (lambda x: aft.softmax(x, -1, scale=2, top_k=3), lambda x: top_three(2 * x).softmax(-1)),
    "log, top_k for each line": (
        lambda x: finite(aft.log_softmax(x, -1, top_k=torch.full_like(x[..., :1], 3, dtype=torch.int32))),
        lambda x: finite(top_three(x).log_softmax(-1)),
    ),
    "min_p": (
        lambda x: aft.softmax(x, 1, min_p=0.3, top_p=1.0),
        lambda x: x.where(x >= x.amax(1, True) + math.log(0.3), -math.inf).softmax(1),
    ),
    "topk_softmax": (
        lambda x: aft.topk_softmax(x, 3, 1, scale=2).values,
        lambda x: (2 * x).softmax(1).topk(3, 1).values,
    ),
    "renormalize": (
        lambda x: aft.topk_log_softmax(x, 3, renormalize=True).values,
        lambda x: x.topk(3).values.log_softmax(-1),
    ),
    "argmax_logprob": (lambda x: aft.argmax_logprob(x, 1, scale=2)[1], lambda x: (2 * x).log_softmax(1).amax(1)),
    "argmax_logprob's index": (lambda x: aft.argmax_logprob(x, 1, bias=x[0])[0], lambda x: (x + x[0]).argmax(1)),
    "segment_softmax": (
        lambda x: aft.segment_softmax(x, offsets(x)),
        lambda x: torch.cat([x[:1] * 0, *by_segment(lambda part: part.softmax(0), x), x[9:] * 0]),
    ),
    **{
        f"segment {name}": (
            lambda x, name=name: aft.segment_reduce(x, name, offsets=offsets(x))[1:],
            lambda x, whole=whole: torch.stack(by_segment(lambda part: whole(part, 0) if len(part) else part, x)[1:]),
        )
        for name, whole in (("sum", torch.sum), ("mean", torch.mean), ("max", torch.amax), ("min", torch.amin))
    },
}


@pytest.mark.parametrize(
    ("device", "dtype"), [("cuda", torch.float32), ("cuda", torch.float64), ("cpu", torch.float64)]
)
@pytest.mark.parametrize("name", CASES)
def test_results_and_gradients_follow_the_formula(name, device, dtype):
    torch.manual_seed(0)
    ours, formula = CASES[name]
    x = normal(11, 5, 37, dtype=torch.float32).to(device, dtype)
    tolerance = 2e-5 if dtype == torch.float32 else 1e-11
    assert_close(
        with_gradient(ours, x), with_gradient(formula, x.double()), rtol=tolerance, atol=tolerance, check_dtype=False
    )


@pytest.mark.parametrize("name", [name for name in CASES if "index" not in name and "mask" not in name])
def test_second_derivatives_match_finite_differences(name):
    torch.manual_seed(0)
    assert torch.autograd.gradgradcheck(CASES[name][0], normal(10, 3, 4).requires_grad_(), fast_mode=True)


def test_all_compile_into_one_graph():
    def run(x):
        return torch.cat([ours(x).flatten().float() for ours, _ in CASES.values()])

    x = normal(11, 5, 37, dtype=torch.float32)
    assert_close(with_gradient(torch.compile(run, fullgraph=True), x), with_gradient(run, x), rtol=1e-4, atol=1e-4)


def test_sample_takes_a_grammar_and_settings_for_each_line_on_any_device():
    torch.manual_seed(0)
    logits = normal(64, 70, dtype=torch.float32)
    logits[0], logits[1, 3] = -math.inf, math.nan
    settings = {
        "uniforms": torch.rand(64, dtype=torch.float64),
        "bit_mask": torch.randint(-(2**31), 2**31, (64, 3)).int() | 8,
        "temperature": torch.arange(64.0)[:, None] % 3,
        "top_k": torch.arange(64)[:, None] % 9,
        "top_p": torch.rand(64, 1),
    }
    drawn = aft.sample(logits, min_p=None, **{name: value.cuda() for name, value in settings.items()}).cpu()
    assert torch.equal(drawn, aft.sample(logits.cpu(), **settings))
    assert drawn[:2].tolist() == [-1, -1]
    assert (settings["bit_mask"][2:].gather(1, drawn[2:, None] // 32) >> drawn[2:, None] % 32 & 1).all()
