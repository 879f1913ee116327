"""What the search for up and the floor reads of a cloud: a sample of its points, their surfels and its sensor."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from ..util.quantiles import quantile
from .surfels import Surfels, fit_surfels, sample_points
from .viewpoint import find_sensor_origin, mean_ray

_MAX_SPREAD = 90  # metres; more than any building, and less than a room in centimetres
_FEW_POINTS = 500  # that are enough for a median or a mean direction


class Surfaces(NamedTuple):
    origin: Array  # (3,) in the cloud: its sensor, or else its middle. All other positions are relative to it.
    has_sensor: bool
    points: Array  # (S, 3)
    few_points: Array  # (F, 3)
    surfels: Surfels
    surfel_of_point: Array  # (S,)
    gaze: Array  # (3,) the sensor's `mean_ray`; zero for a scan


def surfaces_of(xyz: Array, sensor_origin: Array | None = None) -> Surfaces | None:
    """None if no point is valid. The sensor is searched for unless it is given."""
    sample = sample_points(xyz)
    if len(sample) == 0:
        return None
    few = sample[:: len(sample) // _FEW_POINTS + 1]
    middle = quantile(few, 0.5)
    _check_unit(few - middle)
    if sensor_origin is None:
        sensor_origin = find_sensor_origin(xyz, sample)

    has_sensor = sensor_origin is not None
    origin = middle if sensor_origin is None else sensor_origin
    points, surfels, surfel_of_point = fit_surfels(xyz, sample, origin, around_sensor=has_sensor)

    few = few - origin
    gaze = mean_ray(few) if has_sensor else np.zeros(3)
    return Surfaces(
        origin=origin,
        has_sensor=has_sensor,
        points=points,
        few_points=few,
        surfels=surfels,
        surfel_of_point=surfel_of_point,
        gaze=gaze,
    )


def _check_unit(from_middle: Array) -> None:
    spread = quantile(np.linalg.norm(from_middle, np.inf, axis=1), 0.5)
    if spread > _MAX_SPREAD:
        raise InputError(
            f"half of the points lie more than {spread:.0f} from the middle of the cloud: "
            "its unit looks like millimetres or centimetres, and metres are needed"
        )
