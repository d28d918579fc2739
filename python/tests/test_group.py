"""cross_entropy on a vocabulary that is split over two ranks. They share a GPU unless there are two."""

import itertools
import os

import axisfold_torch as aft
import torch
from torch import distributed
from torch.nn import functional
from torch.testing import assert_close

CUTS = [0, 37, 100]


def run_rank(rank, meeting_file):
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    if torch.cuda.device_count() < 2:  # NCCL lets ranks share a GPU only if it takes them for different machines.
        os.environ.update(NCCL_HOSTID=f"rank{rank}", NCCL_NET="Socket", NCCL_IB_DISABLE="1")
    torch.cuda.set_device(rank % torch.cuda.device_count())
    distributed.init_process_group("nccl", f"file://{meeting_file}", rank=rank, world_size=2)
    torch.manual_seed(0)
    whole = torch.randn(9, 100, dtype=torch.float64).cuda().requires_grad_()
    targets = torch.tensor([0, 36, 37, 99, -100, 5, 50, 98, 1], device="cuda")
    weights = torch.rand(100, dtype=torch.float64).cuda()
    own = slice(CUTS[rank], CUTS[rank + 1])

    def check(loss_function, weighted, inplace, **options):
        wanted = functional.cross_entropy(whole, targets, weights if weighted else None, **options)
        split = {"group": distributed.group.WORLD, "first_class": own.start if inplace else None, "inplace": inplace}
        got = loss_function(whole[:, own] * 1, targets, weights[own] if weighted else None, **options, **split)
        assert_close(got, wanted)
        assert_close(*(torch.autograd.grad(loss.cos().sum(), whole)[0][:, own] for loss in (got, wanted)))

    for weighted, inplace, smoothing, reduction in itertools.product(
        [False, True], [False, True], [0.0, 0.1], ["mean", "none"]
    ):
        check(aft.cross_entropy, weighted, inplace, label_smoothing=smoothing, reduction=reduction)
    check(torch.compile(aft.cross_entropy, fullgraph=True, backend="aot_eager"), True, False, label_smoothing=0.1)
    distributed.destroy_process_group()


def test_two_ranks_get_the_whole_loss_and_their_own_gradients(tmp_path):
    torch.multiprocessing.spawn(run_rank, (tmp_path / "meeting",), nprocs=2)
