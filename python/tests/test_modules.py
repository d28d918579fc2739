"""The modules, and whole models. Needs a GPU, and the package installed. Run: pytest python/tests"""

from collections.abc import Callable
from pathlib import Path

import axisfold_torch as aft
import pytest
import torch
import transformers
from axisfold_torch import Argmax, Argmin, ConvMinSoftmax
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx

Call = Callable[[Tensor], Tensor]

TRACERS: dict[str, Callable[[nn.Module, Tensor], Call]] = {
    "make_fx": lambda module, x: make_fx(module)(x),
    "fx": lambda module, x: torch.fx.symbolic_trace(module),
    "script": lambda module, x: torch.jit.script(module),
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


@pytest.mark.parametrize("compiled", [False, True])
def test_conv_min_softmax_trains(compiled):
    module = ConvMinSoftmax(3, 5, 3).cuda().double()
    x = volume().double()
    ours = (torch.compile(module, fullgraph=True) if compiled else module)(x)
    theirs = module.conv(x).amin(2).softmax(1)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), module.conv.weight) for y in (ours, theirs)))


def test_a_lazy_negation_counts() -> None:
    x = volume()
    negated = torch._neg_view(x)
    assert torch.equal(Argmax(1)(negated), x.argmin(1))
    assert torch.equal(Argmin(1)(negated), x.argmax(1))
    torch.testing.assert_close(
        torch.ops.axisfold.min_softmax(negated, 2, 1), (-x).amin(2).softmax(1), rtol=2e-5, atol=0
    )


def test_a_module_runs_on_the_cpu_too() -> None:
    x = volume().cpu()
    fused = ConvMinSoftmax(3, 5, 3)
    for prepare in lambda module: module, torch.jit.script:
        assert torch.equal(prepare(Argmin(1))(x), x.argmin(1))
        torch.testing.assert_close(prepare(fused)(x), fused.conv(x).amin(2).softmax(1))


def language_model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=5003, eos_token_id=None, **sizes)).cuda()


@torch.no_grad()
def test_greedy_generation_gives_pytorchs_tokens():
    model = language_model().eval()
    tokens = torch.randint(5003, (3, 4), device="cuda")
    wanted = model.generate(tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=16, do_sample=False)
    for _ in range(16):
        logits = model(tokens).logits[:, -1]
        chosen = aft.argmax(logits, -1, keepdim=True)
        assert torch.equal(aft.sample(logits, keepdim=True, top_k=1), chosen)
        tokens = torch.cat([tokens, chosen], 1)
    assert torch.equal(tokens, wanted)


def test_training_follows_pytorchs_losses():
    def losses(loss_function):
        model = language_model()
        optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
        tokens = torch.randint(5003, (8, 33), device="cuda")
        targets = tokens[:, 1:].masked_fill(tokens[:, 1:] % 7 == 0, -100)
        for _ in range(20):
            loss = loss_function(model(tokens).logits[:, :-1].transpose(1, 2), targets, label_smoothing=0.1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()

    ours = list(losses(aft.cross_entropy))
    assert ours == pytest.approx(list(losses(nn.functional.cross_entropy)), rel=1e-3)
    assert ours[-1] < 0.7 * ours[0]


def test_the_manuals_recipe_gives_a_model_a_loss_in_place():
    manual = (Path(__file__).parents[2] / "docs/pytorch.md").read_text()
    recipe = next(block for block in manual.split("```") if "loss_function" in block).removeprefix("python")
    theirs, ours = language_model(), language_model()
    exec(recipe, {"model": ours, "torch": torch})
    tokens = torch.randint(5003, (3, 9), device="cuda")
    for extra in {}, {"num_items_in_batch": 50}:
        losses = [model(tokens, labels=tokens, **extra).loss for model in (ours, theirs)]
        gradients = [
            torch.autograd.grad(loss, model.lm_head.weight) for loss, model in zip(losses, (ours, theirs), strict=True)
        ]
        torch.testing.assert_close((losses[0], gradients[0]), (losses[1], gradients[1]), rtol=1e-4, atol=1e-7)
