"""Finds the gravity-aligned frame of a cloud: z up, the floor at zero, x along the walls, the origin amid it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from .checks import valid_points
from .surfels import Surfels, estimate_surfels, sample_points, seen_from_origin, surfels_of

# "auto" finds up. "optical" finds it in a camera's view with z forward and y down. An axis or a vector is taken as is.
Up = str | Sequence[float] | Array
AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}
_OPTICAL_UP = np.array([0, -np.cos(0.3), -np.sin(0.3)])  # cameras mostly look down a little
_MAX_SPREAD = 90  # metres; more than any building, and less than a room in centimetres
_NARROWING = (42, 35, 25, 15, 10, 6, 4)  # degrees within which surfaces count as level or upright
_USUAL_HEIGHT = 1.35  # of a sensor that sees no floor


class GravityFrame(NamedTuple):
    rotation: Array  # (3, 3); its rows are the gravity-aligned frame's axes in the cloud's coordinates
    origin: Array  # (3,) in the cloud's coordinates
    floor_seen: bool  # if not, the floor's height is a guess

    @property
    def matrix(self) -> Array:
        """(4, 4) from the cloud's coordinates into the gravity-aligned frame."""
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation, -self.rotation @ self.origin
        return matrix

    @property
    def inverse(self) -> Array:
        """(4, 4) from this frame into the cloud's coordinates."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation.T
        matrix[:3, 3] = self.origin
        return matrix

    @property
    def up(self) -> Array:
        return np.asarray(self.rotation[2])

    @property
    def floor(self) -> float | None:
        """The floor's height along `up`, if it was seen."""
        return float(self.up @ self.origin) if self.floor_seen else None

    def to_cloud(self, points: Array) -> Array:
        return np.asarray(points @ self.rotation + self.origin)


def near_origin(xyz: Array, frame: GravityFrame) -> tuple[Array, Array]:
    """float32 points and their (3, 4) transform into `frame`, recentred first where float32 would lose detail."""
    if xyz.dtype == np.float32 and np.abs(frame.origin).max() < 200:
        return xyz, frame.matrix[:3].astype(np.float32)
    shifted = (xyz - frame.origin).clip(-1e30, 1e30).astype(np.float32)
    shifted[~valid_points(xyz)] = np.nan
    return shifted, frame._replace(origin=np.zeros(3)).matrix[:3].astype(np.float32)


def find_gravity_frame(xyz: Array, up: Up = "auto", floor: float | None = None) -> GravityFrame:
    """`floor` is the floor's height along `up` in the cloud's coordinates, where that is known."""
    return gravity_hypotheses(xyz, up, floor)[0]


def gravity_hypotheses(xyz: Array, up: Up = "auto", floor: float | None = None) -> list[GravityFrame]:
    """The likeliest gravity-aligned frame, then any others that the geometry of an all-round scan leaves open."""
    points, given = sample_points(xyz), _given_up(up)
    if len(points) == 0:
        return [GravityFrame(np.eye(3), np.zeros(3), False)]
    few = np.ascontiguousarray(points[:: max(1, len(points) // 2000)].T)
    middle = np.sort(few)[:, few.shape[1] // 2]
    if (spread := _quantile(np.abs(few - middle[:, None]).max(0), 0.5)) > _MAX_SPREAD:
        raise InputError(
            f"half of the points lie more than {spread:.0f} from the middle of the cloud: "
            "its unit looks like millimetres or centimetres, and metres are needed"
        )
    surfels, optical = estimate_surfels(xyz, points, middle), isinstance(up, str) and up == "optical"
    from_sensor, gaze = optical or seen_from_origin(points), (few / np.linalg.norm(few, axis=0)).mean(1)
    camera = optical or (from_sensor and np.linalg.norm(gaze) > 0.7)
    if given is not None:
        verticals = [given]
    elif camera:  # with z forward, as in optical axes, or else with z up
        verticals = [_settle(surfels.normal, _OPTICAL_UP if optical or gaze[2] > 0.6 else np.eye(3)[2])]
    else:
        verticals = _ups_of_scan(surfels)

    def level(vertical: Array) -> GravityFrame:
        if floor is None:
            height, seen = _floor(surfels, vertical, -middle @ vertical if from_sensor else None, bool(camera))
        else:
            height, seen = floor - middle @ vertical, True
        return GravityFrame(_along_walls(surfels.normal, vertical), middle + height * vertical, seen)

    return [level(vertical) for vertical in verticals]


def height_over_floor(xyz: Array, up: Array, point: Array) -> float | None:
    """Of `point`, if the cloud shows a floor. `up` may be a few degrees off, as a sensor's mount often is."""
    points = sample_points(xyz)
    if len(points) == 0:
        return None
    surfels = surfels_of(points, point)
    vertical = _settle(surfels.normal, up, _NARROWING[-3:])
    height, seen = _floor(surfels, vertical, -point @ vertical, camera=False)
    return -height if seen else None


def _quantile(values: Array, share: float) -> float:
    """Without interpolation, and many times quicker than NumPy's on short arrays."""
    return float(np.sort(values)[int(share * (len(values) - 1))])


def _given_up(up: Up) -> Array | None:
    if isinstance(up, str):
        if up not in ("auto", "optical", *AXES):
            raise InputError(f"up is {up!r}; it must be auto, optical, {', '.join(AXES)} or a vector")
        return np.array(AXES[up], float) if up in AXES else None
    vector = np.asarray(up, float)
    if vector.shape != (3,) or not 0 < np.linalg.norm(vector) < np.inf:
        raise InputError(f"up is {up!r}; a vector needs three finite numbers that are not all zero")
    return np.asarray(vector / np.linalg.norm(vector))


def _settle(normals: Array, guess: Array, angles: tuple[int, ...] = _NARROWING) -> Array:
    """The direction near `guess` that most surfaces are either parallel or square to."""
    normals, up = normals[normals.any(1)], guess
    for angle in np.radians(angles):
        cosine = np.abs(normals @ up)
        weight = (cosine < np.sin(angle)).astype(float) - (cosine > np.cos(angle))
        best = np.linalg.eigh((normals.T * weight) @ normals - 0.5 * np.outer(up, up))[1][:, 0]
        up = best * np.copysign(1, best @ up)
    return up


def _ups_of_scan(surfels: Surfels) -> list[Array]:
    """Of z, y and their opposites, those that make the scan look enough like a room; z always stays in the running."""
    z, y = (_settle(surfels.normal, np.array(AXES[axis], float)) for axis in "zy")
    ups = [z, -z, y, -y]
    scores = np.array([_roominess(surfels, up) for up in ups]) - [0, 1.5, 1.0, 1.5]
    return [ups[index] for index in np.argsort(-scores) if index == 0 or scores[index] > scores.max() - 2]


def _roominess(surfels: Surfels, up: Array) -> float:
    """Rooms are at most a storey high, with a floor, and with seats and tables nearer to it than to their top."""
    heights, cosine = surfels.center @ up, np.abs(surfels.normal @ up)
    low, high = np.percentile(heights, [0.5, 99.5])
    above, below, flat = heights - low, high - heights, cosine > 0.9
    rough, few = ~surfels.normal.any(1), 5 + 0.005 * len(heights)

    def odds(more: Array, fewer: Array) -> float:
        return float(np.log((more.sum() + few) / (fewer.sum() + few)))

    seats = odds(flat & (above > 0.3) & (above < 1.0), flat & (below > 0.3) & (below < 1.0))
    things = odds(rough & (above > 0.15) & (above < 1.0), rough & (below > 0.15) & (below < 1.0))
    floor = min(float((flat & (above < 0.15)).mean()) / 0.08, 1)
    return 0.5 * seats + 1.5 * things + floor + 1.5 * float(high - low < 3.4)


def _floor(surfels: Surfels, up: Array, sensor: float | None, camera: bool) -> tuple[float, bool]:
    """The lowest level surface with next to nothing under it, and whether there is one."""
    heights = surfels.center @ up
    flat = np.sort(heights[np.abs(surfels.normal @ up) > 0.95])
    if sensor is not None:
        flat = flat[flat < sensor - 0.03]
    support = np.searchsorted(flat, flat + 0.08) - np.arange(len(flat))
    lowest = _quantile(heights, 0.005)
    if len(flat) and support.max() >= 3:
        first = np.argmax(support >= max(3, 0.08 * support.max()))
        layer = flat[first : np.searchsorted(flat, flat[first] + 0.14)]
        height = _quantile(layer, 0.5)
        under = (heights < height - 0.15).sum()  # reflections in a shiny floor, or stairs
        if under <= max(0.01 * len(heights), 0.3 * len(layer)) and (
            sensor is None or sensor - height > 1 or under < 0.06 * len(layer)
        ):
            return height, True
    rings = ~surfels.normal.any(1) & (np.abs(heights - lowest) < 0.03)  # all that a sparse lidar shows of a floor
    if not camera and rings.mean() > 0.03:
        return _quantile(heights[rings], 0.5), True
    return (lowest if sensor is None else min(lowest, sensor - _USUAL_HEIGHT)), False


def _along_walls(normals: Array, up: Array) -> Array:
    first = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
    first = first - (first @ up) * up
    first /= np.linalg.norm(first)
    second = np.cross(up, first)
    yaw = np.angle(((normals @ first + 1j * (normals @ second)) ** 4).sum()) / 4
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([cos * first + sin * second, cos * second - sin * first, up])
