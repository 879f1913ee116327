"""Finds the gravity-aligned frame of a cloud: z up, the floor at zero, x along the walls, the origin amid it.

points -> sensor and surfels -> six directions that could be up -> a score for each height along each -> the floor
"""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..util.arrays import Array
from ..util.quantiles import quantile
from .checks import valid_points
from .floor import Floor, choose_floor
from .floor_scores import FloorScores, score_floors
from .surfaces import Surfaces, surfaces_of
from .vertical import along_walls, candidate_ups, up_costs

# "auto" finds up. "optical" finds it in a camera's view from the origin. An axis or a vector is taken as is.
Up = str | Sequence[float] | Array
AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}
_ORIGIN_STEP = 0.5  # metres; so that views that are nearly alike share one grid of voxels
_VOXEL = 0.05  # metres, as the default recipe has them
_MIN_CHANCE_OF_UP = 0.1  # for a direction to stay among the hypotheses


class FloorSource(Enum):
    CLOUD = "seen in this cloud"
    LABELS = "recognised in the picture"
    MEMORY = "remembered from earlier clouds"
    TRANSFORMS = "taken from the robot's frame"
    GIVEN = "given"
    GUESS = "unknown"


class GravityFrame(NamedTuple):
    rotation: Array  # (3, 3); its rows are the gravity-aligned frame's axes in the cloud's coordinates
    origin: Array  # (3,) in the cloud's coordinates
    floor_seen: bool  # if not, the floor's height is a guess
    floor_source: FloorSource = FloorSource.GIVEN
    sensor_origin: Array | None = None  # (3,) in the cloud's coordinates, if it was seen from one place

    @property
    def matrix(self) -> Array:
        """(4, 4) from the cloud's coordinates into the gravity-aligned frame."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation
        matrix[:3, 3] = -self.rotation @ self.origin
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
    """The likeliest gravity-aligned frame, then any others that geometry leaves open."""
    given_up = _given_up(up)
    is_optical = isinstance(up, str) and up == "optical"
    surfaces = surfaces_of(xyz, np.zeros(3) if is_optical else None)
    if surfaces is None:
        return [empty_frame()]

    if given_up is None:
        ups = candidate_ups(surfaces)
        floors = likely_floors(surfaces, score_floors(surfaces, ups), up_costs(surfaces, ups))
    elif floor is None:
        floors = [choose_floor(surfaces, score_floors(surfaces, given_up[None])[0], may_tilt=False)]
    else:
        floors = [Floor(given_up, 0.0, seen=False)]

    if floor is None:
        return [frame_on(surfaces, found) for found in floors]
    given_floors = [Floor(found.up, floor - float(surfaces.origin @ found.up), seen=False) for found in floors]
    return [frame_on(surfaces, given, FloorSource.GIVEN) for given in given_floors]


def likely_floors(
    surfaces: Surfaces, scores: list[FloorScores], costs: Array, priors: list[Array] | None = None
) -> list[Floor]:
    """The floors along the likeliest direction and along those that rival it.

    `costs` (U,) are log-odds against each direction, and `priors` log-odds for each of its heights.
    """
    log_odds = log_odds_of_ups(scores) - costs
    chances = np.exp(log_odds - np.logaddexp.reduce(log_odds))
    floors: list[Floor] = []
    for row in np.argsort(-chances)[: np.count_nonzero(chances >= _MIN_CHANCE_OF_UP)]:
        # The first is used where nothing settles the doubt about up, so that doubt counts against its floor.
        chance_of_up = 1.0 if floors else chances[row]
        prior = 0.0 if priors is None else priors[row]
        floors.append(choose_floor(surfaces, scores[row], prior, chance_of_up=chance_of_up))
    return floors


def log_odds_of_ups(scores: Sequence[FloorScores]) -> Array:
    """(U,) over all heights, with 0 for the likeliest height of all."""
    log_odds = np.array([own.log_odds for own in scores])
    return np.asarray(np.log(np.exp(log_odds - log_odds.max()).sum(1) + 1e-300))


def frame_on(surfaces: Surfaces, floor: Floor, unless_seen: FloorSource = FloorSource.GUESS) -> GravityFrame:
    """`unless_seen` is where the floor's height comes from if not from the cloud."""
    rotation = along_walls(surfaces, floor.up)
    middle = _ORIGIN_STEP * np.round(quantile(surfaces.few_points @ rotation[:2].T, 0.5) / _ORIGIN_STEP)
    x, y = middle if surfaces.has_sensor else middle + _shift_off_walls(surfaces.points @ rotation[:2].T)
    source = FloorSource.CLOUD if floor.seen else unless_seen
    return GravityFrame(
        rotation=rotation,
        origin=surfaces.origin + np.array([x, y, floor.height]) @ rotation,
        floor_seen=source is not FloorSource.GUESS,
        floor_source=source,
        sensor_origin=surfaces.origin if surfaces.has_sensor else None,
    )


def _shift_off_walls(plan: Array) -> Array:
    """(2,) metres by which to shift the grid, so that the walls among the points (N, 2) run through voxels' middles.

    On the boundary of two layers of voxels, a flat wall's noise looks like the relief of a door or a picture.
    """
    phase = (2 * np.pi / _VOXEL * plan.T).astype(np.float32, order="C")
    walls = np.arctan2(np.sin(phase).sum(1), np.cos(phase).sum(1)) / (2 * np.pi)
    return np.asarray(_VOXEL * (walls - 0.5), float)


def empty_frame() -> GravityFrame:
    """For a cloud without a valid point."""
    return GravityFrame(np.eye(3), np.zeros(3), floor_seen=False, floor_source=FloorSource.GUESS)


def _given_up(up: Up) -> Array | None:
    if isinstance(up, str):
        if up not in ("auto", "optical", *AXES):
            raise InputError(f"up is {up!r}; it must be auto, optical, {', '.join(AXES)} or a vector")
        return np.array(AXES[up], float) if up in AXES else None
    vector = np.asarray(up, float)
    if vector.shape != (3,) or not 0 < np.linalg.norm(vector) < np.inf:
        raise InputError(f"up is {up!r}; a vector needs three finite numbers that are not all zero")
    return np.asarray(vector / np.linalg.norm(vector))
