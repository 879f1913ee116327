"""A simulated robot's laps of a generated room, with drifting odometry and a localiser that corrects it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..cloud.cloud import Cloud, point_columns
from ..cloud.pointcloud2 import message_fields, packed_color
from ..data.sample import Sample
from ..geometry.rigid import planar_pose
from ..messages import builders
from ..util.arrays import Array
from .generate import lighting_for
from .rooms.furnish import furnished_room
from .rooms.layout import Layout
from .rooms.library import Library
from .rooms.rng import Rng
from .rooms.scene import Scene
from .rooms.sensors import Camera, camera_pose

CAMERA_FRAME = "camera_optical_frame"
_MOUNT = camera_pose((0.1, 0, 1.2), 0, 0.3)
_WELL_SEEN_SHARE = 0.01  # of an image, for an object to be a required part of the ground truth...
_WELL_SEEN_FRAMES = 3  # ...and in how many frames
_CLEARANCE = 0.25  # metres between the robot's center and the furniture
_LAP_SIZE = 0.6  # of the room's
_GLANCE = 0.5  # radians by which the robot looks to either side...
_GLANCES = 5  # ...and how often in a lap
_SLIP = (0.01, 0.005)  # odometry's error with each frame, as a deviation in metres and one in radians
_LOCALIZATION_ERROR = (0.02, 0.006)  # likewise


@dataclass(frozen=True)
class SimulatedFrame:
    """One frame, with the (4, 4) poses behind it."""

    sample: Sample  # in optical axes
    height: int
    to_room: Array  # from the camera, as it truly was
    odometry: Array
    correction: Array  # from odom to map
    mount: Array  # of the camera on the robot

    def with_pose_error(self, error: Array, of_localizer: bool) -> "SimulatedFrame":
        """As if the robot believed that it had moved by `error`, through the localizer's fault or odometry's."""
        odometry = self.odometry @ error
        if of_localizer:
            return replace(self, correction=self.correction @ odometry @ np.linalg.inv(self.odometry))
        return replace(self, odometry=odometry)

    def transforms_message(self, stamp: int) -> builders.Message:
        links = [
            ("map", "odom", self.correction),
            ("odom", "base_footprint", self.odometry),
            ("base_footprint", CAMERA_FRAME, self.mount),
        ]
        return builders.transforms(stamp, links)

    def cloud_message(self, stamp: int, labeled: bool = False) -> builders.Message:
        sample = self.sample
        columns = point_columns(sample.xyz, None)
        if sample.rgb is not None:
            columns["rgb"] = packed_color(sample.rgb)
        if labeled:
            columns |= {"label": sample.label.astype(np.uint16), "instance": sample.instance.astype(np.uint16)}
        return {"header": builders.header(stamp, CAMERA_FRAME), **message_fields(Cloud.of(columns, self.height))}


class Tour:
    def __init__(self, room: Layout, rng: Rng, camera: Camera) -> None:
        self.room = room
        self._rng = rng
        self._camera = camera
        self._lighting = lighting_for(room, rng)
        self._drift = np.eye(4)
        self._base = np.eye(4)  # the robot's true pose
        self._rebuild_scene()

    def lap(self, frames: int) -> Iterator[SimulatedFrame]:
        """Round the room as it is now, looking across it."""
        self._rebuild_scene()
        spots = self.room.free_spots(_CLEARANCE)
        middle = np.array([self.room.width, self.room.depth]) / 2
        for angle in np.linspace(0, 2 * np.pi, frames, endpoint=False):
            wanted = middle * (1 + _LAP_SIZE * np.array([np.cos(angle), np.sin(angle)]))
            x, y = spots[np.linalg.norm(spots - wanted, axis=1).argmin()]
            yield self._frame_at(planar_pose(x, y, angle + np.pi + _GLANCE * np.sin(_GLANCES * angle)))

    def drive_up_to(self, place: Array, frames: int) -> Iterator[SimulatedFrame]:
        """From where the robot is to the free spot nearest to `place` (2,), facing it."""
        spots = self.room.free_spots(_CLEARANCE)
        goal = spots[np.linalg.norm(spots - place, axis=1).argmin()]
        for wanted in np.linspace(self._base[:2, 3], goal, frames):
            spot = spots[np.linalg.norm(spots - wanted, axis=1).argmin()]
            x, y = place - spot
            yield self._frame_at(planar_pose(spot[0], spot[1], np.arctan2(y, x)))

    def park(self, frames: int) -> Iterator[SimulatedFrame]:
        """The poses stand still, and only the camera's noise changes."""
        parked = self._frame_at(self._base)
        for _ in range(frames):
            yield replace(parked, sample=self._camera.look(self._scene, parked.to_room, self._lighting, self._rng))

    def truth(self) -> list[dict[str, Any]]:
        """The room's objects, as in a ground-truth file. Those that the last lap hardly saw are optional."""
        objects = zip(self._scene.objects, self._scene.object_vertices, self._frames_seen[1:], strict=True)
        return [
            {
                "class": annotation.label,
                "position": ((vertices.min(0) + vertices.max(0)) / 2).astype(float).round(3).tolist(),
                "optional": bool(frames_seen < _WELL_SEEN_FRAMES),
            }
            for annotation, vertices, frames_seen in objects
        ]

    def shift(self, index: int, by: Array | None) -> None:
        """Moves the object at `index` of `truth`, or with None takes it away."""
        annotation = self._scene.objects[index]
        shape = self.room.shape
        own = [part for part in shape.parts if part.annotation is annotation]
        shape.parts = [part for part in shape.parts if part.annotation is not annotation]
        if by is not None:
            shape.parts += [replace(part, vertices=part.vertices + by) for part in own]

    def _rebuild_scene(self) -> None:
        self._scene = Scene(self.room.shape)
        self._frames_seen = np.zeros(len(self._scene.objects) + 1, int)  # by instance

    def _frame_at(self, base: Array) -> SimulatedFrame:
        self._base = base
        self._drift = self._drift @ base @ self._pose_error(*_SLIP) @ np.linalg.inv(base)
        odometry = self._drift @ base
        believed = base @ self._pose_error(*_LOCALIZATION_ERROR)
        sample = self._camera.look(self._scene, base @ _MOUNT, self._lighting, self._rng)
        pixels = np.bincount(sample.instance[np.isfinite(sample.xyz[:, 0])], minlength=len(self._frames_seen))
        self._frames_seen += pixels > _WELL_SEEN_SHARE * len(sample)
        return SimulatedFrame(
            sample=sample,
            height=self._camera.height,
            to_room=base @ _MOUNT,
            odometry=odometry,
            correction=believed @ np.linalg.inv(odometry),
            mount=_MOUNT,
        )

    def _pose_error(self, meters: float, radians: float) -> Array:
        return planar_pose(self._rng.about(meters), self._rng.about(meters), self._rng.about(radians))


def demo_tour() -> Iterator[SimulatedFrame]:
    """Needs no downloaded meshes."""
    rng = Rng(3)
    room = furnished_room(rng, Library({}), "living_room")
    return Tour(room, rng, Camera(424, 300, 75, noise=0.001)).lap(30)
