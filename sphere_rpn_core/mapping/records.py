"""One object as a record of the map's file, and back. A record that cannot be an object raises ValueError."""

from base64 import b64decode, b64encode
from dataclasses import replace
from typing import Any

import numpy as np

from ..geometry.boxes import Box
from ..util.arrays import Array
from .evidence import Evidence, Tally, viewpoint_of
from .extent import Extent
from .snapshot import MappedObject, View
from .surface import Surface
from .track import Estimate

Record = dict[str, Any]

_STEP = 0.002  # metres, and votes; points are stored as 16-bit multiples of it from the object's center
_PACKED = np.dtype("<i2")
_MAX_SURFACE_POINTS = 4000
_MAX_NUMBER = 1e8
_MAX_STAMP = 1 << 61  # nanoseconds that a ROS message can hold
_FORMAT_1_WEIGHT = 3.0  # views that its box and its points count for
_FORMAT_1_BELIEVED = 1.5  # the support from which a point was part of its object


def record_of(estimate: Estimate, mapped: MappedObject) -> Record:
    extent = estimate.extent
    center = extent.center
    surface = np.column_stack([estimate.surface.candidates - center, estimate.surface.support])
    return {
        "id": estimate.id,
        "label": estimate.label,
        "name": estimate.name,
        "pinned": estimate.pinned,
        "relabeled": estimate.relabeled,
        "last_seen": estimate.last_seen,
        # These five are for other readers; loading derives them again.
        "score": round(mapped.score, 4),
        "box": mapped.box.as_json(),
        "front": None if mapped.front is None else mapped.front.round(4).tolist(),
        "hypotheses": {label: round(score, 4) for label, score in mapped.hypotheses.items()},
        "covariance": mapped.covariance.round(6).tolist(),
        "settled": estimate.settled,
        "floor": estimate.floor,
        "floor_is_known": estimate.floor_is_known,
        "evidence": estimate.evidence.tallies,
        "extent": {
            "weight": extent.weight,
            "heading": [extent.heading.real, extent.heading.imag],
            "yaw": extent.yaw,
            "center": center.tolist(),
            "size": extent.size.tolist(),
            "scatter": extent.scatter.round(8).tolist(),
            "facing": [extent.facing.real, extent.facing.imag],
        },
        "surface": _packed(surface),
        "views": {
            side: {"sensor_origin": view.sensor_origin.round(3).tolist(), "blocked": _packed(view.blocked - center[:2])}
            for side, view in estimate.views.items()
        },
    }


def estimate_of_record(record: Record) -> Estimate:
    stored = record["extent"]
    center = _finite(stored["center"], (3,))
    extent = Extent(
        weight=_count(stored["weight"]),
        heading=complex(*_finite(stored["heading"], (2,))),
        yaw=_number(stored["yaw"]),
        center=center,
        size=_finite(stored["size"], (3,)),
        scatter=_finite(stored["scatter"], (3, 3)),
        facing=complex(*_finite(stored["facing"], (2,))),
    )
    surface = _unpacked(record["surface"], 4)
    views = {
        int(side): View(_finite(view["sensor_origin"], (3,)), _unpacked(view["blocked"], 2) + center[:2])
        for side, view in record["views"].items()
    }
    estimate = Estimate(
        id=int(record["id"]),
        label=_typed(record, "label", str),
        surface=Surface(surface[:, :3] + center, surface[:, 3].copy()),
        extent=extent,
        evidence=Evidence({int(viewpoint): _tally(*tally) for viewpoint, tally in record["evidence"].items()}),
        views=views,
        settled=_typed(record, "settled", bool),
        floor=_number(record["floor"]),
        floor_is_known=_typed(record, "floor_is_known", bool),
        last_seen=_typed(record, "last_seen", int),
        name=_typed(record, "name", str),
        pinned=_typed(record, "pinned", bool),
        relabeled=_typed(record, "relabeled", bool),
    )
    _check(estimate)
    # A class that the detector never gave was typed into the file.
    return estimate if estimate.label in estimate.evidence.total.scores else replace(estimate, relabeled=True)


def estimate_of_format_1(record: Record) -> Estimate:
    """That format counted evidence by the frame. It is shared out among the stored views, which keeps the score."""
    views = {
        int(side): View(_finite(view["eye"], (3,)), _finite(view["blocked"], (-1, 2)))
        for side, view in record["views"].items()
    }
    columns = _finite(record["surface"], (-1, 4))
    surface = Surface(columns[:, :3].copy(), _format_1_support(columns[:, 3]))
    box = Box.around(surface.points)
    total = _tally(record["sightings"], record["overlooked"], record["evidence"])
    viewpoints = {viewpoint_of(view.sensor_origin - box.center) for view in views.values()}
    estimate = Estimate(
        id=int(record["id"]),
        label=max(total.scores, key=total.scores.__getitem__),
        surface=surface,
        extent=replace(Extent.of(box), weight=_FORMAT_1_WEIGHT),
        evidence=Evidence({viewpoint: total.scaled(1 / len(viewpoints)).capped() for viewpoint in viewpoints}),
        views=views,
        settled=int(record["viewpoints"]) > 1,
        floor=_number(record["floor"]),
        floor_is_known=True,
    )
    _check(estimate)
    return estimate


def _format_1_support(support: Array) -> Array:
    """More support is needed now, so the points that were believed get enough of it to stay so."""
    return np.where(support >= min(_FORMAT_1_BELIEVED, support.max()), support.clip(_FORMAT_1_WEIGHT), support)


def _check(estimate: Estimate) -> None:
    total = estimate.evidence.total
    if not (estimate.label and total.scores and total.hits and estimate.views and len(estimate.surface.support)):
        raise ValueError(f"object {estimate.id} has no class, points or sightings")
    if len(estimate.surface.support) > _MAX_SURFACE_POINTS:
        raise ValueError(f"object {estimate.id} has more than {_MAX_SURFACE_POINTS} points")
    if not (0 <= estimate.id < 1 << 31 and 0 <= estimate.last_seen < _MAX_STAMP and estimate.extent.size.min() > 0):
        raise ValueError(f"the id, stamp or size of object {estimate.id} is out of range")


def _tally(hits: Any, misses: Any, scores: Any) -> Tally:
    return Tally(_count(hits), _count(misses), {str(label): _count(score) for label, score in scores.items()})


def _packed(values: Array) -> str:
    limits = np.iinfo(_PACKED)
    return b64encode((values / _STEP).round().clip(limits.min, limits.max).astype(_PACKED).tobytes()).decode()


def _unpacked(text: str, columns: int) -> Array:
    return np.frombuffer(b64decode(text, validate=True), _PACKED).reshape(-1, columns) * _STEP


def _typed(record: Record, key: str, kind: type) -> Any:
    if not isinstance(record[key], kind):
        raise ValueError(f"{key} of object {record['id']} is not a {kind.__name__}")
    return record[key]


def _number(value: Any) -> float:
    if not abs(value) < _MAX_NUMBER:
        raise ValueError("a number is out of range")
    return float(value)


def _count(value: Any) -> float:
    if value < 0:
        raise ValueError("a count is negative")
    return _number(value)


def _finite(values: Any, shape: tuple[int, ...]) -> Array:
    array = np.array(values, float).reshape(shape)
    _number(np.abs(array).max(initial=0))
    return array
