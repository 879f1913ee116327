"""Fits the scorer of floors in sphere_rpn_core/cloud/floor_scores.py. See docs/floor.md."""

import argparse
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from scipy import ndimage

from sphere_rpn_core.cloud.floor_scores import COEFFICIENTS, FEATURES, floor_features
from sphere_rpn_core.cloud.surfaces import surfaces_of
from sphere_rpn_core.cloud.vertical import candidate_ups
from sphere_rpn_core.data.folder import Folder

from .floor_views import MIN_POINTS, Case, cases

SEEDS = range(1, 15)  # benchmarks/floor.py measures on seed 0
ROOMS = 50  # for each
WIDTHS = (40, 16)
EPOCHS = 20
WRONG_STRIDE = 6  # along a wrong direction, one height in so many stands for them all
BATCH = 32
MAX_UP_ERROR = np.radians(8)  # a case whose candidates all miss by more teaches nothing about heights
HEIGHT_TOLERANCE = 0.03  # metres
WITHOUT_SENSOR = 0.12  # share of the single views that are shuffled and moved, so that their sensor is not found
CROPS = 8


def dataset_cases(root: Path, rng: np.random.Generator) -> Iterator[Case]:
    dataset = Folder(root)
    for index in range(len(dataset)):
        sample = dataset[index]
        image = dataset.picture(index).shape[:2]
        on_floor = sample.label == dataset.classes.index("floor")
        yield from real_cases(sample.xyz.reshape(*image, 3), on_floor.reshape(image), rng)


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
        points = scale * xyz[window][::4, ::4]
        if crop % 2:  # the holes and stray points of raw depth
            holes, strays = ndimage.gaussian_filter(
                rng.normal(size=(2, *points.shape[:2])), (0, *[rng.uniform(0.5, 4)] * 2)
            )
            points[strays > rng.uniform(2, 3.3) * strays.std()] *= rng.uniform(1.1, 2.5)
            points = points[holes < rng.uniform(0.8, 3) * holes.std()]
        points = points.reshape(-1, 3).astype(np.float32)
        if len(points) >= MIN_POINTS:
            yield Case("camera", points, up, scale * floor, on_floor[window].mean())


def examples(all_cases: Iterable[Case], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Features (cases, rows, FEATURES) with the true up's heights first, and how right each of those is, up to 1."""
    all_features = []
    all_targets = []
    for case in all_cases:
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
        targets = np.exp(-0.5 * ((heights[right] - floor) / HEIGHT_TOLERANCE) ** 2)
        if targets.max() > 0.5:
            wrong = np.delete(features, right, 0)[:, rng.integers(WRONG_STRIDE) :: WRONG_STRIDE]
            all_features.append(np.concatenate([features[right], *wrong]).astype(np.float16))
            all_targets.append(targets.astype(np.float32))
    return np.array(all_features), np.array(all_targets)


def fit(features: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Maximises the probability of the right direction and height, under a softmax over all of a case's."""
    torch.manual_seed(0)
    some = torch.from_numpy(features[:: len(features) // 500 + 1]).flatten(0, 1).float()
    mean = some.mean(0)
    deviation = some.std(0) + 0.3
    first = torch.nn.Linear(FEATURES, WIDTHS[0])
    second = torch.nn.Linear(*WIDTHS)
    output = torch.nn.Linear(WIDTHS[1], 1, bias=False)
    parameters = [*first.parameters(), *second.parameters(), *output.parameters()]
    optimizer = torch.optim.AdamW(parameters, weight_decay=0.1)
    batches = len(features) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.008, total_steps=EPOCHS * batches, pct_start=0.1)
    heights = targets.shape[1]
    log_counts = torch.where(torch.arange(features.shape[1]) < heights, 0, np.log(WRONG_STRIDE))

    def first_on_raw_features() -> tuple[torch.Tensor, torch.Tensor]:
        weight = first.weight / deviation
        return weight, first.bias - weight @ mean

    for epoch in range(EPOCHS):
        losses = []
        for rows in torch.randperm(len(features))[: batches * BATCH].view(batches, BATCH):
            hidden = torch.nn.functional.linear(torch.from_numpy(features)[rows].float(), *first_on_raw_features())
            log_odds = output(second(hidden.relu()).relu())[..., 0] + log_counts
            log_right = torch.from_numpy(targets)[rows].clamp_min(1e-12).log()
            loss = (log_odds.logsumexp(1) - (log_odds[:, :heights] + log_right).logsumexp(1)).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}", flush=True)

    weight, bias = first_on_raw_features()
    layers = {"first": weight.T, "first_bias": bias, "second": second.weight.T, "second_bias": second.bias}
    layers["output"] = output.weight[0]
    return {name: np.ascontiguousarray(layer.detach().numpy()) for name, layer in layers.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", nargs="*", type=Path, help="datasets of images, with a class called floor")
    parser.add_argument("--rooms", type=int, default=ROOMS, help="for each seed")
    parser.add_argument("--out", type=Path, default=COEFFICIENTS)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    real = (case for root in arguments.real for case in dataset_cases(root, rng))
    generated = (case for seed in SEEDS for case in cases(seed, arguments.rooms))
    save_file(fit(*examples(chain(generated, real), rng)), arguments.out)


if __name__ == "__main__":
    main()
