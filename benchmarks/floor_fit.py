"""Fits the scorer of floors in sphere_rpn_core/cloud/floor_scores.py. See docs/floor.md."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch

from sphere_rpn_core.cloud.floor_scores import FEATURES, floor_features
from sphere_rpn_core.cloud.surfaces import surfaces_of
from sphere_rpn_core.cloud.vertical import candidate_ups

from .floor_views import MIN_POINTS, Case

HIDDEN = 32
EPOCHS = 14
BATCH = 32
MAX_UP_ERROR = np.radians(8)  # a case whose candidates all miss by more teaches nothing about heights
HEIGHT_TOLERANCE = 0.03  # metres
WITHOUT_SENSOR = 0.12  # share of the single views that are shuffled and moved, so that their sensor is not found
CROPS = 8


def real_cases(xyz: np.ndarray, on_floor: np.ndarray, rng: np.random.Generator) -> Iterator[Case]:
    """Crops of an organised (height, width, 3) view in optical axes. Many of them cut its labelled floor off."""
    if on_floor.sum() < 500:
        return
    ups = candidate_ups(surfaces_of(xyz.reshape(-1, 3), np.zeros(3)))
    up = ups[(ups @ [0, -1, -0.3]).argmax()]
    heights = xyz[on_floor] @ up
    floor = np.median(heights)
    if np.median(np.abs(heights - floor)) > 0.04:
        return
    height, width = on_floor.shape
    for crop in range(CROPS):
        left, right, top, bottom = rng.uniform(0, [0.3, 0.3, 0.2, 0.45]) * [width, width, height, height] * (crop > 0)
        window = np.s_[int(top) : height - int(bottom), int(left) : width - int(right)]
        scale = rng.uniform(0.93, 1.07)
        points = (scale * xyz[window].reshape(-1, 3)).astype(np.float32)
        if len(points) >= MIN_POINTS:
            yield Case("camera", points, up, scale * floor, on_floor[window].mean())


def examples(cases: Iterable[Case], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Features (cases, 6 x heights, FEATURES), and how right each direction and height is, from 0 to 1."""
    all_features = []
    all_targets = []
    for case in cases:
        if case.kind == "scan" or rng.random() < WITHOUT_SENSOR:
            shift = np.full(3, 100.0)
            surfaces = surfaces_of(rng.permutation(case.xyz[:: len(case.xyz) // 20_000 | 1]) + shift)
        else:
            shift = np.zeros(3)
            surfaces = surfaces_of(case.xyz, shift)
        ups = candidate_ups(surfaces)
        right = (ups @ case.up).argmax()
        if ups[right] @ case.up < np.cos(MAX_UP_ERROR):
            continue
        # The candidate is a little tilted, so the floor's height along it is taken where the lowest points are.
        over_floor = (surfaces.few_points + surfaces.origin - shift) @ case.up - case.floor
        low = np.abs(over_floor) <= max(0.05, np.quantile(np.abs(over_floor), 0.02))
        floor = np.median(surfaces.few_points[low] @ ups[right] - over_floor[low])
        heights, features = floor_features(surfaces, ups)
        targets = np.zeros(heights.shape, np.float32)
        targets[right] = np.exp(-0.5 * ((heights[right] - floor) / HEIGHT_TOLERANCE) ** 2)
        if targets.max() > 0.5:
            all_features.append(features.reshape(-1, FEATURES).astype(np.float16))
            all_targets.append(targets.ravel())
    return np.array(all_features), np.array(all_targets)


def fit(features: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Maximises the probability of the right direction and height, under a softmax over all of a case's."""
    torch.manual_seed(0)
    some = features[:: len(features) // 500 + 1].reshape(-1, FEATURES).astype(np.float32)
    mean = some.mean(0, dtype=float).astype(np.float32)
    deviation = some.std(0, dtype=float).astype(np.float32) + 0.3
    hidden = torch.nn.Linear(FEATURES, HIDDEN)
    output = torch.nn.Linear(HIDDEN, 1, bias=False)
    optimizer = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=0.05)
    batches = len(features) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=EPOCHS * batches)

    def on_raw_features() -> tuple[torch.Tensor, torch.Tensor]:
        weight = hidden.weight / torch.from_numpy(deviation)
        return weight, hidden.bias - weight @ torch.from_numpy(mean)

    for epoch in range(EPOCHS):
        losses = []
        for rows in torch.randperm(len(features))[: batches * BATCH].view(batches, BATCH):
            inputs = torch.from_numpy(features)[rows].float()
            log_odds = output(torch.nn.functional.linear(inputs, *on_raw_features()).relu())[..., 0]
            log_right = torch.from_numpy(targets)[rows].clamp_min(1e-12).log()
            loss = (log_odds.logsumexp(1) - (log_odds + log_right).logsumexp(1)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}")
    weight, bias = on_raw_features()
    layers = {"hidden": weight.T, "bias": bias, "output": output.weight[0]}
    return {name: np.ascontiguousarray(layer.detach().numpy()) for name, layer in layers.items()}
