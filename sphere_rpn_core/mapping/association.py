"""Which measurement is which track, and whether the robot's pose must be wrong for them to agree."""

from math import atan2, hypot

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..geometry.boxes import Box, beyond_box
from ..geometry.rigid import planar_pose, transform_points
from ..util.arrays import Array
from ..util.jit import inlined, kernel
from .observation import Measurement
from .track import Track
from .track_table import TrackTable, probes_of

Matches = dict[Measurement, Track]

_MARGIN = 0.1  # metres of error in poses that matching forgives
_PART_SHARE = 0.3  # of one shape that must lie in the other, if their classes agree
_SAME_SHAPE_SHARE = 0.6  # of each shape that must lie in the other, if they do not...
_OTHER_CLASS_FIT = 0.7  # ...and what such a fit is worth
_TENTATIVE_FIT = 0.5  # what a fit to a tentative track is worth, so that a fragment does not outbid its object
_CLOSE_FIT = 1.2  # of 2, which a match needs if the track must be moved for it
_MAX_HEADING_ERROR = np.radians(25)
_MAX_POSITION_ERROR = 1.0  # metres
_MIN_WITNESSES = 2  # objects; one alone may simply have been moved
_POSE_GAIN = 1.4  # times the summed fit at the given pose
_MAX_POSE_CANDIDATES = 24


def match(measurements: list[Measurement], table: TrackTable) -> Matches:
    """One to one. A track that is found where a jump of the localizer would put it is moved there."""
    tracks = _tracks_near(measurements, table)
    fits = _fits(measurements, tracks, table.probes(tracks), [track.estimate.box for track in tracks])
    fits *= [1 if track.confirmed else _TENTATIVE_FIT for track in tracks]
    matches = _assigned(measurements, tracks, fits)

    best_fits = fits.max(1, initial=0)
    doubtful = [each for each, fit in zip(measurements, best_fits, strict=True) if fit < _CLOSE_FIT]
    sure = {track for measurement, track in matches.items() if measurement not in doubtful}
    for measurement, track in _match_in_other_places(doubtful, sure, table).items():
        matches = {key: value for key, value in matches.items() if value is not track}
        matches[measurement] = track
    return matches


def find_pose_error(measurements: list[Measurement], table: TrackTable, origin: Array) -> Array | None:
    """A transform (4, 4) of the sensor at `origin` under which the measurements fit the tracks far better."""
    tracks = [track for track in _tracks_near(measurements, table, _MAX_POSITION_ERROR) if track.confirmed]
    if min(len(measurements), len(tracks)) < _MIN_WITNESSES:
        return None
    alike = _alike(measurements, tracks)
    probes = table.probes(tracks)
    track_boxes = _packed([track.estimate.box for track in tracks])
    points = np.array([probes_of(each.points) for each in measurements])
    boxes = _packed([each.box for each in measurements])

    def fits_after(error: Array) -> Array:
        moved = boxes.copy()
        moved[:, :3] = transform_points(error, boxes[:, :3])
        moved[:, 6:] = boxes[:, 6:] @ error[:2, :2].T
        fits = _fit_matrix(transform_points(error, points), moved, probes, track_boxes, alike)
        return np.asarray(fits[linear_sum_assignment(fits, maximize=True)])

    given = fits_after(np.eye(4))
    candidates = _pose_candidates(boxes[:, :3], track_boxes[:, :3], alike, origin)
    error = max(candidates, key=lambda candidate: fits_after(candidate).sum(), default=np.eye(4))
    best = fits_after(error)
    witnesses = np.count_nonzero(best > _CLOSE_FIT) - np.count_nonzero(given > _CLOSE_FIT)
    return error if witnesses >= _MIN_WITNESSES and best.sum() > _POSE_GAIN * given.sum() else None


def _pose_candidates(measured: Array, mapped: Array, alike: Array, origin: Array) -> list[Array]:
    """Each turn about the sensor and each shift that takes a measured center to a mapped one; the least first."""
    candidates = []
    for row, column in np.argwhere(alike):
        source = complex(*(measured[row] - origin)[:2])
        target = complex(*(mapped[column] - origin)[:2])
        shift = target - source
        if abs(shift) < _MAX_POSITION_ERROR:
            candidates.append((abs(shift), 0.0, shift))
        ratio = target * source.conjugate()
        turn = atan2(ratio.imag, ratio.real)
        rest = target - source * complex(np.cos(turn), np.sin(turn))
        if abs(turn) < _MAX_HEADING_ERROR and abs(rest) < _MAX_POSITION_ERROR / 2:
            candidates.append((abs(turn) + abs(rest), turn, rest))
    candidates.sort(key=lambda candidate: candidate[0])
    to_sensor = planar_pose(-origin[0], -origin[1])
    return [
        planar_pose(origin[0] + shift.real, origin[1] + shift.imag, turn) @ to_sensor
        for _, turn, shift in candidates[:_MAX_POSE_CANDIDATES]
    ]


def _match_in_other_places(measurements: list[Measurement], taken: set[Track], table: TrackTable) -> Matches:
    near = [track for track in _tracks_near(measurements, table, other_place=True) if track not in taken]
    jumps = {track: jump for track in near if (jump := table.jump_of(track)) is not None}
    if not jumps:
        return {}
    tracks = list(jumps)
    probes = np.array([transform_points(jump, table.probes([track])[0]) for track, jump in jumps.items()])
    fits = _fits(measurements, tracks, probes, [track.estimate.box.transformed(jumps[track]) for track in tracks])
    matches = _assigned(measurements, tracks, np.where(fits > _CLOSE_FIT, fits, 0))
    for track in matches.values():
        table.carry(track, jumps[track])
    return matches


def _tracks_near(
    measurements: list[Measurement], table: TrackTable, margin: float = _MARGIN, other_place: bool = False
) -> list[Track]:
    if not measurements:
        return []
    centers = np.array([each.box.center for each in measurements])
    middle = centers.mean(0)
    reach = np.linalg.norm(centers - middle, axis=1) + [hypot(*each.box.size) / 2 for each in measurements]
    return table.around(middle, reach.max() + margin, other_place)


def _fits(measurements: list[Measurement], tracks: list[Track], probes: Array, boxes: list[Box]) -> Array:
    if not measurements or not tracks:
        return np.zeros((len(measurements), len(tracks)))
    points = np.array([probes_of(each.points) for each in measurements])
    measured = _packed([each.box for each in measurements])
    return np.asarray(_fit_matrix(points, measured, probes, _packed(boxes), _alike(measurements, tracks)))


def _assigned(measurements: list[Measurement], tracks: list[Track], fits: Array) -> Matches:
    pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
    return {measurements[row]: tracks[column] for row, column in pairs if fits[row, column] > 0}


def _alike(measurements: list[Measurement], tracks: list[Track]) -> Array:
    labels = {each.label for each in measurements}
    by_label = {label: [track.estimate.could_be(label) for track in tracks] for label in labels}
    return np.array([by_label[each.label] for each in measurements])


def _packed(boxes: list[Box]) -> Array:
    """(N, 8): the center, the size, and the cosine and sine of the yaw."""
    return np.array([np.concatenate([box.center, box.size, box.rotation[:2, 0]]) for box in boxes])


@kernel
def _fit_matrix(points: Array, boxes: Array, other_points: Array, other_boxes: Array, alike: Array) -> Array:
    """From 0 to 2, how well each pair of shapes could be one object. A part fits the whole only if they are `alike`."""
    fits = np.zeros(alike.shape)
    for row in range(len(boxes)):
        for column in range(len(other_boxes)):
            box, other = boxes[row], other_boxes[column]
            reach = (np.hypot(box[3], box[4]) + np.hypot(other[3], other[4])) / 2 + _MARGIN
            if np.hypot(box[0] - other[0], box[1] - other[1]) > reach:
                continue
            inside = _share_inside(points[row], other)
            covered = _share_inside(other_points[column], box)
            if alike[row, column] and max(inside, covered) > _PART_SHARE:
                fits[row, column] = inside + covered
            elif min(inside, covered) > _SAME_SHAPE_SHARE:
                fits[row, column] = _OTHER_CLASS_FIT * (inside + covered)
    return fits


@inlined
def _share_inside(points: Array, box: Array) -> float:
    count = 0
    for point in points:
        count += beyond_box(point, box, box[6], box[7]) <= _MARGIN
    return count / len(points)
