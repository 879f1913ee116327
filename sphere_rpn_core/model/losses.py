"""The training losses: the paper's (equations 2, 3 and 6), and those of the class head."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, pad

from ..sparse.grid import Grid
from ..sparse.spheres import sphere_iou
from . import boxes
from .architecture import Architecture
from .network import Prediction
from .targets import IGNORED, Truth

SEMANTIC_WEIGHT = 0.2  # alpha in equation 6
_SAMPLED = 128  # positives for each scan, and as many negatives
_MIN_POSITIVES = 20  # a batch with fewer does not weigh them up
_MIN_CLASS_VOXELS = 20  # in a batch, for the class to count in the Dice loss
_MIN_AREA = 0.03  # square metres of an object that must show before the class head is asked for it


def losses(config: Architecture, grid: Grid, predicted: Prediction, truth: Truth) -> dict[str, Tensor]:
    """Named terms, whose sum is the loss."""
    return (_class_head_losses if config.class_head else _paper_losses)(config, grid, predicted, truth)


def soft_iou(points: Tensor, predicted: Tensor, true: Tensor) -> Tensor:
    """(P,) IoU of the soft masks that pairs of spheres (P, 4) draw on `points`."""
    soft = torch.sigmoid(5 * (1 - torch.cdist(predicted[:, :3], points) / predicted[:, 3:]))
    hard = torch.cdist(true[:, :3], points) <= true[:, 3:]
    shared = (soft * hard).sum(1)
    return shared / (soft.sum(1) + hard.sum(1) - shared).clamp(min=1e-6)


def _mean(values: Tensor) -> Tensor:
    return values.sum() / max(len(values), 1)


def is_among(label: Tensor, config: Architecture, names: Sequence[str]) -> Tensor:
    return torch.isin(label, label.new_tensor([config.classes.index(name) for name in names]))


def _level_of_objects(config: Architecture, truth: Truth) -> Tensor:
    return torch.bucketize(truth.spheres[:, 3].contiguous(), truth.spheres.new_tensor(config.radius_edges))


def _paper_losses(config: Architecture, grid: Grid, predicted: Prediction, truth: Truth) -> dict[str, Tensor]:
    sizes = predicted.scan.new_tensor([len(grid.cells[level]) for level in config.sphere_levels])
    radius = truth.spheres[:, 3]
    inside = (torch.cdist(predicted.location, truth.spheres[:, :3]) < radius) & (predicted.scan[:, None] == truth.scan)
    inside &= torch.repeat_interleave(sizes)[:, None] == _level_of_objects(config, truth)
    smallest = pad(torch.where(inside, radius, torch.inf), (0, 1), value=torch.inf).argmin(1)
    positive = inside.any(1)
    first = config.sphere_levels[0]

    def sample(mask: Tensor) -> Tensor:
        rows = torch.nonzero(mask)[:, 0]
        return rows[torch.randperm(len(rows), device=rows.device)[:_SAMPLED]]

    chosen = [sample(positive & (predicted.scan == scan)) for scan in range(grid.scans)]
    places = [grid.centers(first)[grid.cells[first][:, 0] == scan] for scan in range(grid.scans)]
    soft = [soft_iou(places[i], predicted.spheres[own], truth.spheres[smallest[own]]) for i, own in enumerate(chosen)]
    rows = torch.cat(chosen)
    scored = torch.cat([rows, *(sample(~positive & (predicted.scan == scan)) for scan in range(grid.scans))])
    iou = sphere_iou(predicted.spheres[rows], truth.spheres[smallest[rows]])
    semantic = cross_entropy(predicted.semantic, truth.label, reduction="none")[truth.label != IGNORED]
    return {
        "objectness": binary_cross_entropy_with_logits(predicted.logits[scored, 0], positive[scored].float()),
        "iou": _mean(-iou.clamp(min=1e-6).log()),
        "soft_iou": _mean(1 - torch.cat(soft)),
        "semantic": SEMANTIC_WEIGHT * _mean(semantic),
    }


def _class_head_losses(config: Architecture, grid: Grid, predicted: Prediction, truth: Truth) -> dict[str, Tensor]:
    instance, counted = assign_locations(config, grid, truth)
    rows = torch.nonzero(instance >= 0)[:, 0]
    instance = instance[rows]
    ours = predicted.spheres[rows]
    true = truth.spheres[instance]
    iou = sphere_iou(ours, true)
    miss = (ours[:, :3] - true[:, :3]).norm(dim=1) / true[:, 3] + (ours[:, 3] / true[:, 3]).log().abs()
    weight = torch.bincount(instance)[instance].rsqrt()  # or a bed would count as much as ten pictures
    weight = weight / _mean(weight)
    # Each score is trained towards how well its sphere fits, with a focus on the scores that are far off.
    target = torch.zeros_like(predicted.logits).index_put_(
        (rows, truth.object_label[instance]), 0.3 + 0.7 * iou.detach()
    )
    error = binary_cross_entropy_with_logits(predicted.logits, target, reduction="none")
    error = (error * (predicted.logits.sigmoid() - target).square()).sum(1)
    voters = torch.nonzero(truth.instance >= 0)[:, 0]
    home = truth.spheres[truth.instance[voters]]
    vote = (grid.positions()[voters] + predicted.vote[voters] - home[:, :3]).norm(dim=1) / home[:, 3].clamp(min=0.2)
    return {
        "class": 1.5 * (error * counted.float().index_copy(0, rows, weight)).sum() / max(len(rows), _MIN_POSITIVES),
        "iou": 0.6 * _mean(weight * (1 - iou + 0.5 * miss)),
        "vote": 0.7 * _mean(vote),
        **_semantic_losses(config, predicted.semantic, truth.label, grid.cells[0][:, 0]),
        **(_box_losses(config, predicted.boxes[rows], truth, instance, weight) if config.box_head else {}),
    }


def _box_losses(
    config: Architecture, code: Tensor, truth: Truth, instance: Tensor, weight: Tensor
) -> dict[str, Tensor]:
    """For locations that answer for the objects `instance`, where their whole boxes are known."""
    known = truth.boxes[instance, 0, 0].isfinite()
    code = code[known]
    instance = instance[known]
    weight = weight[known] / weight[known].sum().clamp(min=_MIN_POSITIVES)
    center, size, yaw = boxes.upright(truth.boxes[instance])
    error = code - boxes.encode(center, size, yaw)

    # The overlap is taken as if the heading were right, which makes it smooth. The heading has its own term.
    cos, sin = boxes.direction(yaw).unbind(1)
    x, y, z = error[:, boxes.CENTER].unbind(1)
    miss = torch.stack([cos * x + sin * y, cos * y - sin * x, z], 1).abs()
    ours = boxes.size_along(code, yaw)
    shared = torch.minimum((ours + size) / 2 - miss, torch.minimum(ours, size)).clamp(min=0).prod(1)
    iou = shared / (ours.prod(1) + size.prod(1) - shared)
    extent = (miss / size.clamp(min=0.4)).sum(1) + error[:, boxes.LOG_SIZE].abs().sum(1)
    extent = extent + error[:, boxes.ELONGATION].norm(dim=1)
    facing = [name for name, traits in config.traits.items() if traits.has_front]
    front = error[:, boxes.FRONT].square().sum(1) * is_among(truth.object_label[instance], config, facing)
    return {
        "box": (weight * (0.9 * (1 - iou) + 0.45 * extent)).sum(),
        "heading": (weight * (0.2 * error[:, boxes.AXES].norm(dim=1) + 0.25 * front)).sum(),
    }


def _semantic_losses(config: Architecture, logits: Tensor, label: Tensor, scan: Tensor) -> dict[str, Tensor]:
    """Cross entropy, and a soft Dice loss that weighs every class in the batch alike, as mIoU does."""
    share = torch.bincount(scan).float().pow(-0.7)[scan]  # or a close view would count for little beside a wide one
    known = (label != IGNORED) * share / _mean(share)
    label = label.clamp(min=0)
    log_probability = logits.T.contiguous().log_softmax(0)  # classes first: torch is slow along a short last axis
    own = log_probability.gather(0, label[None])[0]
    weight = known * torch.where(is_among(label, config, config.object_classes), 1.0, 0.5)
    present = own.new_zeros(logits.shape[1]).index_add(0, label, known)
    shared = torch.zeros_like(present).index_add(0, label, own.exp() * known)
    dice = 2 * shared / (log_probability.exp() @ known + present + 1)
    return {
        "semantic": -(own * weight).sum() / weight.sum().clamp(min=1),
        "dice": _mean(1 - dice[present > _MIN_CLASS_VOXELS]),
    }


def assign_locations(config: Architecture, grid: Grid, truth: Truth) -> tuple[Tensor, Tensor]:
    """For each location: the object that it answers for (or -1), and whether it is known to answer for none.

    An object is asked of the locations at its level that hold some of its voxels; where objects share a location, the
    one with most voxels there has it. Nothing is asked where objects may be, but are not outlined.
    """
    level_of = _level_of_objects(config, truth)
    asked = pad(truth.voxels * config.voxel_size**2 >= _MIN_AREA, (0, 1))[truth.instance]
    unsure = ((truth.label == IGNORED) | is_among(truth.label, config, config.object_classes)) & ~asked
    holder = torch.arange(len(truth.label), device=truth.label.device)
    instances = []
    counted = []
    for level in range(1, config.sphere_levels[-1] + 1):
        holder = grid.parents[level - 1][holder].long()
        if level in config.sphere_levels:
            size = len(grid.cells[level])
            objects = len(truth.spheres) + 1
            mine = asked & (pad(level_of, (0, 1))[truth.instance] == config.sphere_levels.index(level))
            pairs, shares = torch.unique(holder[mine] * objects + truth.instance[mine] + 1, return_counts=True)
            best = pairs.new_zeros(size).scatter_reduce_(
                0, pairs // objects, shares * objects + pairs % objects, "amax"
            )
            instances.append(best % objects - 1)
            counted.append(3 * torch.bincount(holder[unsure], minlength=size) < torch.bincount(holder, minlength=size))
    return torch.cat(instances), torch.cat(counted)
