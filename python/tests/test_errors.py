"""Misuse raises what it does in PyTorch. Needs a GPU, and expecttest for OpInfo. Run: pytest python/tests"""

import axisfold_torch as aft
import pytest
import torch
from test_functions import TORCH
from torch.testing._internal.common_methods_invocations import op_db

X = 2 * torch.eye(3, device="cuda")
CLASSES = torch.arange(3, device="cuda")
ONES = torch.ones(3, device="cuda")

MISUSE = {
    "too few targets": lambda lib: lib.cross_entropy(X, CLASSES[:2]),
    "too few targets, weighted": lambda lib: lib.cross_entropy(X, CLASSES[:2], ONES),
    "too few pixels": lambda lib: lib.cross_entropy(X[..., None].expand(3, 3, 2), CLASSES[:, None]),
    "too few pixels, weighted": lambda lib: lib.cross_entropy(X[..., None].expand(3, 3, 2), CLASSES[:, None], ONES),
    "float classes": lambda lib: lib.cross_entropy(X, CLASSES.float()),
    "float classes, weighted": lambda lib: lib.cross_entropy(X, CLASSES.float(), ONES),
    "int32 classes, weighted": lambda lib: lib.cross_entropy(X, CLASSES.int(), ONES),
    "integer probabilities": lambda lib: lib.cross_entropy(X, X.long(), ONES),
    "one row of probabilities": lambda lib: lib.cross_entropy(X, X[:1] / 2),
    "ignored probabilities": lambda lib: lib.cross_entropy(X, X / 2, ignore_index=1),
    "smoothing": lambda lib: lib.cross_entropy(X, CLASSES, label_smoothing=1.5),
    "smoothing, weighted": lambda lib: lib.cross_entropy(X, CLASSES, ONES, label_smoothing=1.5),
    "smoothing of probabilities": lambda lib: lib.cross_entropy(X, X / 2, label_smoothing=1.5),
    "one weight": lambda lib: lib.cross_entropy(X, X / 2, ONES[:1]),
    "a matrix of weights": lambda lib: lib.cross_entropy(X, CLASSES, ONES[None]),
    "double weights": lambda lib: lib.cross_entropy(X, CLASSES, ONES.double()),
    "narrow indices": lambda lib: lib.argmax(X, 1, out=CLASSES.byte()),
    "wide values": lambda lib: lib.amin(X, 1, out=ONES.double()),
    "an integer logarithm": lambda lib: lib.logsumexp(X, 1, out=CLASSES.clone()),
    "narrow top values": lambda lib: lib.topk(X, 1, out=(X.new_empty(0).half(), CLASSES.new_empty(0))),
    "narrow top indices": lambda lib: lib.topk(X, 1, out=(X.new_empty(0), CLASSES.new_empty(0).int())),
    "an output on the host": lambda lib: lib.argmin(X, 1, out=CLASSES.cpu()),
    "an output with autograd": lambda lib: lib.amax(X.clone().requires_grad_(), 1, out=ONES.clone()),
    "no elements": lambda lib: lib.argmax(X[:0]),
    "an empty dimension": lambda lib: lib.argmin(X[:0], 0),
    "a repeated dimension": lambda lib: lib.logsumexp(X, (0, -2)),
}


@pytest.mark.parametrize("name", MISUSE)
def test_misuse_raises_pytorchs_type_of_error(name):
    with pytest.raises((RuntimeError, ValueError, IndexError)) as theirs:
        MISUSE[name](TORCH)
    with pytest.raises(theirs.type):
        MISUSE[name](aft)


def test_opinfos_error_inputs_raise_its_errors():
    cases = [
        (getattr(aft, name), case)
        for op in op_db
        if op.error_inputs_func and (name := op.name.removeprefix("nn.functional.")) in aft.__all__
        for case in op.error_inputs("cuda")
    ]
    assert len(cases) >= 14
    for function, case in cases:
        with pytest.raises(case.error_type, match=case.error_regex):
            function(case.sample_input.input, *case.sample_input.args, **case.sample_input.kwargs)
