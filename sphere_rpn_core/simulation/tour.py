"""A simulated robot's laps of a generated room, with drifting odometry and a localiser that corrects it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..cloud.cloud import Cloud, point_columns
from ..cloud.pointcloud2 import message_fields, packed_color
from ..data.sample import Sample
from ..geometry.rigid import yaw_rotation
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
_WELL_SEEN = 0.01  # of an image, in at least three frames, for an object to be part of the ground truth


@dataclass(frozen=True)
class SimulatedFrame:
    """One frame, with the (4, 4) poses behind it."""

    sample: Sample  # in optical axes
    height: int
    to_room: Array  # from the camera, as it truly was
    odometry: Array
    correction: Array  # from odom to map
    mount: Array  # of the camera on the robot

    def transforms_message(self, stamp: int) -> builders.Message:
        links = [
            ("map", "odom", self.correction),
            ("odom", "base_footprint", self.odometry),
            ("base_footprint", CAMERA_FRAME, self.mount),
        ]
        return builders.transforms(stamp, links)

    def cloud_message(self, stamp: int, labeled: bool = False) -> builders.Message:
        sample = self.sample
        columns = point_columns(sample.xyz, None) | ({} if sample.rgb is None else {"rgb": packed_color(sample.rgb)})
        if labeled:
            columns |= {"label": sample.label.astype(np.uint16), "instance": sample.instance.astype(np.uint16)}
        return {"header": builders.header(stamp, CAMERA_FRAME), **message_fields(Cloud.of(columns, self.height))}


class Tour:
    def __init__(self, room: Layout, dice: Rng, camera: Camera) -> None:
        self.room, self._dice, self._camera, self._lighting = room, dice, camera, lighting_for(room, dice)
        self._drift = np.eye(4)
        self._scene = Scene(room.shape)
        self._seen = np.zeros(len(self._scene.things) + 1, int)

    def lap(self, frames: int) -> Iterator[SimulatedFrame]:
        """Round the room as it is now, looking across it."""
        dice, self._scene = self._dice, Scene(self.room.shape)
        spots, middle = self.room.free_spots(0.25), np.array([self.room.width, self.room.depth]) / 2
        self._seen = np.zeros(len(self._scene.things) + 1, int)
        for angle in np.linspace(0, 2 * np.pi, frames, endpoint=False):
            wanted = middle * (1 + 0.6 * np.array([np.cos(angle), np.sin(angle)]))
            x, y = spots[np.linalg.norm(spots - wanted, axis=1).argmin()]
            base = _planar(x, y, angle + np.pi + 0.5 * np.sin(5 * angle))
            slip = _planar(dice.about(0.01), dice.about(0.01), dice.about(0.005))
            self._drift = self._drift @ base @ slip @ np.linalg.inv(base)
            believed = base @ _planar(dice.about(0.02), dice.about(0.02), dice.about(0.006))
            sample = self._camera.look(self._scene, base @ _MOUNT, self._lighting, dice)
            shown = np.bincount(sample.instance[np.isfinite(sample.xyz[:, 0])], minlength=len(self._seen))
            self._seen += shown > _WELL_SEEN * len(sample)
            odometry = self._drift @ base
            yield SimulatedFrame(
                sample, self._camera.height, base @ _MOUNT, odometry, believed @ np.linalg.inv(odometry), _MOUNT
            )

    def truth(self) -> list[dict[str, Any]]:
        """The room's objects, as in a ground-truth file. Those that the last lap hardly saw are optional."""
        return [
            {
                "class": thing.label,
                "position": ((v.min(0) + v.max(0)) / 2).astype(float).round(3).tolist(),
                "optional": bool(seen < 3),
            }
            for thing, v, seen in zip(self._scene.things, self._scene.vertices_of_things, self._seen[1:], strict=True)
        ]

    def shift(self, index: int, by: Array | None) -> None:
        """Moves the object at `index` of `truth`, or with None takes it away."""
        thing, shape = self._scene.things[index], self.room.shape
        own = [part for part in shape.parts if part.thing is thing]
        shape.parts = [part for part in shape.parts if part.thing is not thing]
        shape.parts += [] if by is None else [replace(part, vertices=part.vertices + by) for part in own]


def _planar(x: float, y: float, yaw: float) -> Array:
    return np.block([[yaw_rotation(yaw), np.array([[x], [y], [0]])], [np.eye(4)[3]]])


def demo_tour() -> Iterator[SimulatedFrame]:
    """Needs no downloaded meshes."""
    dice = Rng(3)
    return Tour(furnished_room(dice, Library({}), "living_room"), dice, Camera(424, 300, 75, noise=0.001)).lap(30)
