"""Fits and calibrates the linear classifier of one taught class."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from ..vision.storage import Negatives
from ..vision.taught import Examples

IS_OBJECT = 0.05  # share of a patch from which it counts as showing the object
_OBJECT_WEIGHT = 0.02  # of the object's patches in all, where the negatives weigh 1...
_SURROUNDINGS_WEIGHT = 0.5  # ...and the rest of the taught frames this
_REGULARIZATION = 4e-4
_ITERATIONS = 60
_NOISE_QUANTILE = 0.98  # of the scores of negatives, which is where a class's scores begin to mean something
_LOOKALIKE = 0.45  # of the way from there to the object's own scores: a vague negative beyond it may be the object
_THRESHOLD = 0.55  # of that way, at which the probability is one half...
_SLOPE = 3.0  # ...and how many logits the whole way is


def fit_classifier(examples: Examples, negatives: Negatives) -> Tensor:
    """Weights (code + 1,), calibrated so that a probability of one half is the class's threshold."""
    weights = _logistic_regression(examples, negatives.codes, len(negatives.codes))
    lookalike = _progress(weights, negatives.codes, examples, negatives) > _LOOKALIKE
    weights = _logistic_regression(examples, negatives.codes[negatives.is_named | ~lookalike], len(negatives.codes))

    noise, signal = _levels(weights, examples, negatives)
    calibrated = weights.clone()
    calibrated[-1] -= noise + _THRESHOLD * (signal - noise)
    return calibrated * (_SLOPE / (signal - noise))


def _logits(weights: Tensor, codes: Tensor) -> Tensor:
    return codes @ weights[:-1] + weights[-1]


def _levels(weights: Tensor, examples: Examples, negatives: Negatives) -> tuple[Tensor, Tensor]:
    """The logit that few patches of other things reach, and the one that the object's own usually have."""
    known = torch.cat([negatives.codes[negatives.is_named], examples.codes[examples.share <= IS_OBJECT]])
    noise = _logits(weights, known).quantile(_NOISE_QUANTILE)
    filled = examples.share >= examples.share.max() / 2
    signal = _logits(weights, examples.codes[filled]).mean()
    return noise, torch.maximum(signal, noise + 0.1)


def _progress(weights: Tensor, codes: Tensor, examples: Examples, negatives: Negatives) -> Tensor:
    noise, signal = _levels(weights, examples, negatives)
    return (_logits(weights, codes) - noise) / (signal - noise)


def _logistic_regression(examples: Examples, negatives: Tensor, all_negatives: int) -> Tensor:
    """Every frame weighs the same, however large the object is in it."""
    _, frame = examples.frame.unique(return_inverse=True)
    object_area = torch.bincount(frame, examples.share)
    object_weight = _OBJECT_WEIGHT / torch.count_nonzero(object_area) / object_area.clamp(min=1)
    surroundings_weight = _SURROUNDINGS_WEIGHT / len(object_area) / torch.bincount(frame)
    weight = torch.where(examples.share > IS_OBJECT, object_weight[frame], surroundings_weight[frame])

    codes = torch.cat([examples.codes, negatives])
    target = pad(examples.share, (0, len(negatives)))
    weight = pad(weight, (0, len(negatives)), value=1 / all_negatives) / _REGULARIZATION
    weights = torch.zeros(codes.shape[1] + 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        error = binary_cross_entropy_with_logits(_logits(weights, codes), target, weight, reduction="sum")
        total = error + weights[:-1].square().sum() / 2
        total.backward()
        return total

    with torch.enable_grad():
        optimizer.step(loss)
    return weights.detach()
