from contextlib import nullcontext

import torch

from sphere_rpn_core.training.precision import Float32Products


def muon_step(mode):
    """The change in the weights, and the types that the products of matrices were given."""
    weights = torch.nn.Parameter(torch.zeros(32, 96))
    weights.grad = torch.randn(32, 96, generator=torch.Generator().manual_seed(0))
    optimizer = torch.optim.Muon([weights], lr=1)
    with torch.profiler.profile(record_shapes=True) as profile, mode:
        optimizer.step()
    products = [event for event in profile.events() if event.name in ("aten::mm", "aten::addmm")]
    return weights.detach(), {event.input_dtypes[0] for event in products}


def test_muon_takes_the_same_step_without_products_in_bfloat16():
    expected, _ = muon_step(nullcontext())
    step, types = muon_step(Float32Products())
    assert types == {"float"}
    assert (step - expected).norm() < 0.05 * expected.norm()
