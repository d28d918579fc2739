"""Each function against PyTorch's: eager, compiled and captured. Needs a GPU. Run: pytest python/tests"""

from types import SimpleNamespace

import axisfold_torch as aft
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

TORCH = SimpleNamespace(
    **{name: getattr(torch, name) for name in ("argmax", "argmin", "amax", "amin", "logsumexp", "topk")},
    **{name: getattr(torch, name) for name in ("max", "min", "sum", "mean", "var_mean", "segment_reduce")},
    aminmax=lambda x, dim: (x.amin(dim), x.amax(dim)),
    **{name: getattr(functional, name) for name in ("softmax", "log_softmax", "cross_entropy")},
    min_softmax=lambda x, min_dim, softmax_dim: x.amin(min_dim, True).softmax(softmax_dim).squeeze(min_dim),
    sample=lambda x, dim, top_k: x.argmax(dim),
)


def targets_for(x):
    count = x.numel() // x.shape[1]
    classes = torch.arange(count, device=x.device).view(x[:, 0].shape) % x.shape[1]
    return classes.masked_fill(classes == 2, -100)


CALLS = {
    "argmax": lambda lib, x: lib.argmax(x, dim=1, keepdim=True),
    "argmin": lambda lib, x: lib.argmin(x),
    "amax": lambda lib, x: lib.amax(x, (0, -1)),
    "amin": lambda lib, x: lib.amin(x, 1, keepdim=True),
    "softmax": lambda lib, x: lib.softmax(x, dim=-1),
    "log_softmax": lambda lib, x: lib.log_softmax(x, 1),
    "logsumexp": lambda lib, x: lib.logsumexp(x, [1, 2]),
    "topk": lambda lib, x: lib.topk(x, 3, dim=1, largest=False).values,
    "cross_entropy": lambda lib, x: lib.cross_entropy(x, targets_for(x), label_smoothing=0.1),
    "min_softmax": lambda lib, x: lib.min_softmax(x, 2, 1),
    "sample": lambda lib, x: lib.sample(x, 1, top_k=1),
    "max": lambda lib, x: lib.max(x, 1).values,
    "min": lambda lib, x: lib.min(x, -1, True).values,
    "aminmax": lambda lib, x: torch.stack(tuple(lib.aminmax(x, dim=1))),
    "sum": lambda lib, x: lib.sum(x, (0, 2)),
    "mean": lambda lib, x: lib.mean(x, 1, keepdim=True),
    "var_mean": lambda lib, x: torch.stack(lib.var_mean(x, (0, -1), correction=2)),
    "weighted_loss": lambda lib, x: lib.cross_entropy(x, targets_for(x), x.new_ones(x.shape[1]).cumsum(0)),
}
DIFFERENTIABLE = [name for name in CALLS if name not in ("argmax", "argmin", "sample")]
VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.transpose(0, 2),
    "sliced": lambda x: x[1:, ::2, :-1],
    "broadcast": lambda x: x[:1].expand(x.shape),
}


def normal(*shape, dtype=torch.float64):
    return torch.randn(shape, device="cuda", dtype=dtype)


def with_gradient(call, x):
    x = x.detach().requires_grad_()
    y = call(x)
    if not y.requires_grad:
        return y
    return y, torch.autograd.grad(y, x, torch.arange(y.numel(), device=y.device).view(y.shape).to(y.dtype).cos())


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", CALLS)
def test_results_and_gradients_are_pytorchs(name, view):
    x = VIEWS[view](normal(6, 11, 37))
    assert_close(
        *(with_gradient(lambda x, lib=lib: CALLS[name](lib, x), x) for lib in (aft, TORCH)), rtol=1e-9, atol=1e-13
    )


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.float16, 2**-9), (torch.bfloat16, 2**-6)]
)
@pytest.mark.parametrize("name", CALLS)
def test_narrow_types_round_the_same_results(name, dtype, tolerance):
    x = normal(6, 11, 37, dtype=dtype)
    ours, wanted = CALLS[name](aft, x), CALLS[name](TORCH, x.double())
    assert ours.dtype == (dtype if wanted.is_floating_point() else torch.int64)
    assert_close(ours.double(), wanted.double(), rtol=tolerance, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64])
def test_integers_are_ordered(dtype):
    x = torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, (6, 11, 37), dtype=dtype, device="cuda")
    for name in "argmax", "argmin", "amax", "amin", "topk":
        assert torch.equal(CALLS[name](aft, x), CALLS[name](TORCH, x))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_second_derivatives_match_finite_differences(name):
    assert torch.autograd.gradgradcheck(lambda x: CALLS[name](aft, x), normal(2, 4, 3).requires_grad_())


def test_every_operator_passes_opcheck():
    x = normal(5, 4, 3, dtype=torch.float32).transpose(0, 2).requires_grad_()
    ops = torch.ops.axisfold
    bias, offsets = x[0].detach().requires_grad_(), torch.tensor([0, 1, 1, 3], device="cuda")
    labeled = x.detach(), targets_for(x), None, -100, 0.0
    with_terms = ops.softmax_with, ops.log_softmax_with, ops.logsumexp_with
    for operator, arguments in [
        *((each, (x, 1)) for each in (ops.argmax, ops.argmin, ops.softmax, ops.log_softmax)),
        *((each, (x, [0, 2], True)) for each in (ops.amax, ops.amin, ops.logsumexp, ops.aminmax, ops.sum, ops.mean)),
        *((each, (x, 1, False)) for each in (ops.max, ops.min)),
        *((each, (x, [1], 0.5, bias, None)) for each in with_terms),
        *((each, (x, [1], 0.5, None, bias > -9)) for each in with_terms),
        *(
            (each, (x.detach(), x.detach(), 1, torch.float16, 2.0))
            for each in (ops._softmax_backward, ops._log_softmax_backward)
        ),
        (ops.var_mean, (x, [1], False, 1.0)),
        (ops.topk, (x, 2, 1)),
        (ops.topk_softmax, (x, 2, 1, 0.5, False, True)),
        (ops.argmax_logprob, (x, 1, 0.5)),
        (ops.filtered_softmax, (x, 1, False, 0.5, 2, 1.0, 0.0, None, None, None)),
        (ops.segment_reduce, (x, offsets, 0, 0)),
        (ops.segment_softmax, (x, offsets, 0)),
        (ops.min_softmax, (x, 2, 1)),
        (ops.cross_entropy, (x, targets_for(x), x.new_ones(4), 1, -100, 0.0, False, False)),
        (ops._cross_entropy_part, labeled),
        (ops._cross_entropy_of_parts, (*labeled, ops._cross_entropy_part(*labeled))),
        (ops._cross_entropy_backward, (*labeled, None, x.new_ones(()), x.new_ones(()))),
        (ops._cross_entropy_backward_, (*labeled, None, x.new_ones(()), None)),
        (ops.sample, (x, torch.rand(3, 4, device="cuda"))),
    ]:
        torch.library.opcheck(operator.default, arguments)


@pytest.mark.parametrize("dynamic", [False, True])
def test_all_compile_into_one_graph_whatever_strides_the_compiler_picks(dynamic):
    def run(x):
        padded = (x * 2).transpose(1, 4)
        return torch.cat([call(aft, padded).flatten().to(x.dtype) for call in CALLS.values()])

    x = normal(2, 4, 7, 7, 32)
    compiled = torch.compile(run, fullgraph=True, dynamic=dynamic)
    assert_close(with_gradient(compiled, x), with_gradient(run, x), rtol=1e-9, atol=1e-12)


def test_all_capture_into_a_cuda_graph():
    x = normal(2, 70_000, 3)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = [call(aft, x) for call in CALLS.values()]
    x.normal_()
    graph.replay()
    assert_close(captured, [call(TORCH, x) for call in CALLS.values()], rtol=1e-9, atol=1e-13)


@pytest.mark.parametrize(
    "after",
    [
        lambda losses: losses.sum(),
        lambda losses: torch.stack([losses, losses.detach()], 1).cos().sum(),
        lambda losses: losses @ torch.tensor([1.0, 0, 2], device="cuda").double(),
    ],
)
def test_the_incoming_gradient_may_have_any_strides(after):
    x, targets = normal(3, 8), torch.tensor([1, 0, 7, 0, 3, 0], device="cuda")[::2]
    for call in (
        lambda lib, x: lib.cross_entropy(x, targets, reduction="none"),
        lambda lib, x: lib.log_softmax(x, 0).sum(1),
        # The loss must leave the softmax's output as it is, since the softmax's own backward needs it.
        lambda lib, x: lib.cross_entropy(lib.softmax(x, 1), targets, reduction="none"),
    ):
        assert_close(*(with_gradient(lambda x, lib=lib, call=call: after(call(lib, x)), x) for lib in (aft, TORCH)))


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_the_loss_takes_weights_probabilities_and_only_ignored_targets(reduction, smoothing):
    x, weight = normal(5, 4, 3), normal(4).abs()
    ignored = torch.full_like(targets_for(x), -100)
    for logits, target, weights in (
        (x, targets_for(x), weight),
        (x, normal(5, 4, 3).softmax(1), None),
        (x, normal(5, 4, 3).softmax(1), weight),
        (x[0, :, 0], targets_for(x)[0, 1], None),
        (x, ignored, None),
    ):
        ours, theirs = (
            lib.cross_entropy(logits, target, weights, reduction=reduction, label_smoothing=smoothing)
            for lib in (aft, TORCH)
        )
        assert_close(ours, theirs, equal_nan=target is ignored)
    assert not with_gradient(lambda x: aft.cross_entropy(x, ignored, reduction=reduction), x)[1][0].any()


def test_a_weighted_16_bit_loss_has_a_second_derivative():
    def curvature(lib, x):
        loss = CALLS["weighted_loss"](lib, x.requires_grad_())
        return torch.autograd.grad(torch.autograd.grad(loss, x, create_graph=True)[0].square().sum(), x)[0]

    x = normal(4, 9, dtype=torch.bfloat16)
    wanted = curvature(TORCH, x.double())
    assert_close(curvature(aft, x).double(), wanted, rtol=0, atol=wanted.abs().max().item() / 32)


def test_dtype_autocast_and_out_follow_pytorch():
    x = normal(4, 9, 5, dtype=torch.bfloat16)
    for dtype in torch.float32, torch.float64:
        assert_close(
            *(with_gradient(lambda x, lib=lib, dtype=dtype: lib.softmax(x, 1, dtype=dtype), x) for lib in (aft, TORCH))
        )
    with torch.autocast("cuda", torch.bfloat16):
        for name in "softmax", "log_softmax", "logsumexp", "cross_entropy", "min_softmax":
            assert CALLS[name](aft, x).dtype == CALLS[name](TORCH, x).dtype
        assert_close(CALLS["min_softmax"](aft, x), CALLS["min_softmax"](TORCH, x), rtol=2e-5, atol=0)
        assert CALLS["min_softmax"](aft, x.clone().requires_grad_()).dtype == torch.float32
        for dtype in torch.bfloat16, torch.float32:
            labels = targets_for(x), torch.arange(1, 10, device="cuda", dtype=dtype)
            assert_close(aft.cross_entropy(x, *labels), functional.cross_entropy(x.float(), *labels))
    out = x.new_empty(0)
    assert aft.amax(x, 1, out=out) is out
    assert torch.equal(out, x.amax(1))


@pytest.mark.parametrize("k", [0, 50, 5000, 9000])
def test_topk_is_a_stable_sort(k):
    x = normal(3, 10000, dtype=torch.bfloat16)
    wanted = x.sort(descending=True, stable=True)
    assert_close(tuple(aft.topk(x, k)), (wanted.values[:, :k], wanted.indices[:, :k]), rtol=0, atol=0)
    assert all(each.is_contiguous() for each in aft.topk(x, k))


def test_sample_follows_the_filtered_softmax():
    logits = torch.tensor([0.1, 0.4, 0.2, 0.3], device="cuda").log().expand(2, 40_000, 4)
    temperature = torch.tensor([[1.0], [0.0]], device="cuda")
    drawn = aft.sample(logits, temperature=temperature, top_p=0.8)
    assert_close(drawn[0].bincount(minlength=4).cpu() / 40_000, torch.tensor([0, 4, 2, 3]) / 9, rtol=0.04, atol=0)
    assert (drawn[1] == 1).all()
    seeded_draws = [aft.sample(logits, generator=torch.Generator("cuda").manual_seed(1)) for _ in range(2)]
    assert torch.equal(*seeded_draws)


@pytest.mark.parametrize("temperature", [0, 0.7])
def test_sample_gives_no_token_without_a_distribution(temperature):
    logits = torch.tensor([[0, torch.nan], [-torch.inf, -torch.inf], [0, torch.inf]], device="cuda")
    assert aft.sample(logits, temperature=temperature).tolist() == [-1, -1, 1]


def test_a_compiled_sample_takes_new_numbers_without_compiling_again():
    logits, uniforms = normal(64, 100), torch.rand(64, device="cuda")

    def draw(temperature, top_k, top_p, min_p):
        return aft.sample(logits, temperature=temperature, top_k=top_k, top_p=top_p, min_p=min_p, uniforms=uniforms)

    compiled = torch.compile(draw, fullgraph=True)
    with torch._dynamo.config.patch(recompile_limit=3):
        for step in range(20):
            settings = (19 - step) / 8, 5 + step, 1 - step / 32, step / 128
            assert torch.equal(compiled(*settings), draw(*settings))


@pytest.mark.parametrize("stray", [-1, 3, 2**40])
def test_a_stray_target_gives_nan_under_class_weights(stray):
    x, targets = normal(3, 3), torch.tensor([0, stray, -100], device="cuda")
    losses, (gradient,) = with_gradient(lambda x: aft.cross_entropy(x, targets, x.new_ones(3), reduction="none"), x)
    assert losses.isnan().tolist() == gradient.isnan().all(1).tolist() == [False, True, False]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_loss_in_place_gives_its_gradient_the_memory_of_the_logits(weighted):
    x = normal(2, 5, 9).requires_grad_()
    targets, weight = targets_for(x.view(10, 9)), normal(9).abs() if weighted else None
    logits = x * 2
    loss = aft.cross_entropy(logits.view(10, 9), targets, weight, inplace=True)
    assert logits._version == 1
    wanted = functional.cross_entropy((x * 2).view(10, 9), targets, weight)
    (gradient,) = torch.autograd.grad(loss * 3, x, retain_graph=True)
    assert_close((loss, gradient), (wanted, *torch.autograd.grad(wanted * 3, x)))
    assert_close(logits.detach() * 2, gradient)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(("name", "arguments"), [("topk", (4097,)), ("amax", (1,)), ("argmax", (0,))])
def test_scratch_is_a_small_share_of_a_large_input(name, arguments):
    x = torch.randn(64, 1 << 20, device="cuda")
    torch.cuda.reset_peak_memory_stats()
    found = getattr(aft, name)(x, *arguments)
    assert torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated() <= x.nbytes // 25
    wanted = getattr(torch, name)(x, *arguments)
    assert torch.equal(found.values, wanted.values) if name == "topk" else torch.equal(found, wanted)


def test_a_step_that_needs_overwritten_logits_says_so():
    x = normal(3, 9).requires_grad_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        aft.cross_entropy(x.tanh(), targets_for(x), inplace=True).backward()
