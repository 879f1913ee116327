"""Halls whose floor has holes, steps and ramps, for the tests of navigation. The floor is at z = 0."""

from dataclasses import replace

import numpy as np

from sphere_rpn_core.geometry.rigid import planar_pose, transform_points
from sphere_rpn_core.simulation.robot import SimulatedRobot
from sphere_rpn_core.simulation.rooms.materials import material
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import Camera, Lighting, camera_pose
from sphere_rpn_core.simulation.rooms.shapes import Shape

CAMERA = Camera(212, 120, 87, "stereo", noise=0.004)
_WALL_HEIGHT = 2.6
_BOTTOM = -3.5


class Hall:
    """From 0 to `length` along x and from 0 to `width` along y. A rectangle is (x0, y0, x1, y1)."""

    def __init__(self, length=8.0, width=6.0, seed=0):
        self.length = length
        self.width = width
        self.rng = Rng(seed)
        self.things = Shape.of("clutter")
        self._floor_paint = material(self.rng, "wood")
        self._wall_paint = material(self.rng, "white")
        self._hole = (0, 0, 0, 0)
        self._in_hole = Shape.of("floor")

    def box(self, rectangle, height):
        x0, y0, x1, y1 = rectangle
        self.things.start("clutter")
        self.things.box((x0, y0, 0), (x1, y1, height), material(self.rng, "wood fabric"))

    def table(self, rectangle, height=0.72):
        """Its top overhangs a single leg, so that a robot's lidar or bumper would pass under it."""
        x0, y0, x1, y1 = rectangle
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        paint = material(self.rng, "wood")
        self.things.start("table")
        self.things.box((x0, y0, height - 0.04), (x1, y1, height), paint)
        self.things.box((x - 0.05, y - 0.05, 0), (x + 0.05, y + 0.05, height - 0.04), paint)

    def pit(self, rectangle, depth):
        self.stairs(rectangle, rise=depth, tread=np.inf)

    def stairs(self, rectangle, rise=0.18, tread=0.28):
        """They go down along x."""
        x0, y0, x1, y1 = self._hole = rectangle
        for step, x in enumerate(np.arange(x0, x1, min(tread, x1 - x0)), 1):
            self._in_hole.box((x, y0, _BOTTOM), (min(x + tread, x1), y1, -rise * step), self._floor_paint)

    def ramp(self, start, slope):
        """The floor slopes from `start` to the hall's end."""
        self._hole = (start, 0, self.length, self.width)
        corners = [[(x, y, slope * (x - start)) for y in (0, self.width)] for x in (start, self.length)]
        self._in_hole.sheet(np.array(corners), self._floor_paint)

    def scene(self, mirrored=False):
        """`mirrored` puts the hall's mirror image where its floor was."""
        shape = Shape.of("wall")
        length, width = self.length, self.width
        walls = ((0, 0, length, 0), (0, width, length, width), (0, 0, 0, width), (length, 0, length, width))
        for x0, y0, x1, y1 in walls:
            shape.box((x0 - 0.01, y0 - 0.01, _BOTTOM), (x1 + 0.01, y1 + 0.01, _WALL_HEIGHT), self._wall_paint)
        shape.box((0, 0, _WALL_HEIGHT), (length, width, _WALL_HEIGHT + 0.1), self._wall_paint)
        shape.add(self.things)
        if mirrored:
            shape.parts += [replace(part, vertices=part.vertices * [1, 1, -1]) for part in shape.parts]
            return Scene(shape)
        shape.add(self._in_hole)
        shape.start("floor")
        left, near, right, far = self._hole
        around = ((0, 0, left, width), (right, 0, length, width), (left, 0, right, near), (left, far, right, width))
        for x0, y0, x1, y1 in around:
            if x1 > x0 and y1 > y0:
                shape.box((x0, y0, _BOTTOM), (x1, y1, 0), self._floor_paint)
        return Scene(shape)

    def look(self, pose, camera=CAMERA, scene=None):
        lighting = Lighting(np.array([self.length / 2, self.width / 2, 2.3]))
        return camera.look(scene or self.scene(), pose, lighting, self.rng)


def distance_to(rectangle, places):
    """Of (..., 2 or 3) places; 0 inside."""
    xy = np.asarray(places)[..., :2]
    return np.linalg.norm(np.maximum(np.maximum(rectangle[:2] - xy, xy - rectangle[2:]), 0), axis=-1)


def count_near(points, x, y, within):
    return (np.linalg.norm(points[:, :2] - [x, y], axis=1) < within).sum()


class Rover(SimulatedRobot):
    """Its camera is `height` over the floor and looks down by `pitch`. Its transforms say `error` degrees more."""

    def __init__(self, height=0.6, pitch=0.0, error=0.0, base="base_footprint", axle=0.0, **settings):
        super().__init__(**settings)
        self.mount = camera_pose((0, 0, height), 0, pitch)
        self._believed_mount = camera_pose((0, 0, height - axle), 0, pitch + np.radians(error))
        self._base = base
        self.correction = None  # from odom to map

    def around(self, hall, x=1.0, y=3.0, yaw=0.0, sample=None, camera=CAMERA):
        """`obstacles` and `clearing` in the hall's frame, or None. Odometry's floor is nowhere near z = 0."""
        pose = planar_pose(x, y, yaw) @ self.mount
        links = [("odom", self._base, planar_pose(x, y, yaw, z=2.9)), (self._base, "camera", self._believed_mount)]
        if self.correction is not None:
            links.append(("map", "odom", self.correction))
        found = self.pipeline.navigator.surroundings(self.pose(sample or hall.look(pose, camera), links))
        assert found is None or max(cloud.nbytes for cloud in found) < 256_000
        return found and type(found)(*(transform_points(pose, cloud) for cloud in found))
