"""A seeded room in which a low box, an overhanging table and a drop lie between the robot and the nearest chair."""

import numpy as np
from courses import Hall, distance_to

from sphere_rpn_core.simulation.rooms import furniture
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.sensors import camera_pose

LENGTH, WIDTH = 10.5, 4.5
_SLOTS = (2.6, 4.4, 6.2)  # where along x the hazards begin


class Course:
    """In the room's own frame. Rectangles are (x0, y0, x1, y1)."""

    def __init__(self, seed):
        rng = Rng([seed, 1])
        self.hall = Hall(LENGTH, WIDTH, seed)
        self.start = np.array([0.8, WIDTH / 2 + rng(-0.2, 0.2), rng(-0.3, 0.3)])  # x, y, yaw
        height = rng.pick([0.35, 0.6, 0.6, 0.9, 1.2])
        pitch = rng(0, 0.3) if height < 1 else rng(0.25, 0.4)
        self.mount = camera_pose((0.1, 0, height), 0, pitch)
        self.believed_mount = camera_pose((0.1, 0, height), 0, pitch + np.radians(rng(-1, 1)))
        self.about = f"camera at {height} m, {np.degrees(pitch):.0f} degrees down"

        self.hazards = {}
        for x, name in zip(_SLOTS, rng.numpy.permutation(["box", "table", "drop"]), strict=True):
            y = WIDTH / 2 + rng(-0.25, 0.25)  # each lies across the straight way
            self.hazards[name] = getattr(self, f"_{name}")(rng, x, y)
        self.chair = self._chair(rng, rng(8.6, 8.9), WIDTH / 2 + rng(-0.6, 0.6))
        self.hazards["chair"] = self.chair
        self.hazards["far chair"] = self._chair(rng, LENGTH - 0.5, rng.pick([0.5, WIDTH - 0.5]))
        self.scene = self.hall.scene()

    def _box(self, rng, x, y):
        half, height = rng(0.3, 0.45), rng(0.12, 0.3)
        rectangle = (x, y - half, x + rng(0.25, 0.5), y + half)
        self.hall.box(rectangle, height)
        self.about += f", box of {height:.2f} m"
        return rectangle

    def _table(self, rng, x, y):
        half = rng(0.5, 0.7)
        rectangle = (x, y - half, x + rng(0.7, 0.9), y + half)
        self.hall.table(rectangle)
        return rectangle

    def _drop(self, rng, x, y):
        kind = rng.pick(["step", "pit", "stairs"])
        near, far = rng.pick([(y - 0.55, y + 0.55), (0, y + 0.4), (y - 0.4, WIDTH)])
        rectangle = (x, near, x + 1.1, far)
        if kind == "stairs":
            self.hall.stairs(rectangle)
        else:
            self.hall.pit(rectangle, 0.2 if kind == "step" else rng(0.5, 2))
        self.about += f", {kind}"
        return rectangle

    def _chair(self, rng, x, y):
        first = len(self.hall.things.parts)
        self.hall.things.add(furniture.BUILDERS["chair"](rng), (x, y, 0), -np.pi / 2 + rng(-0.5, 0.5))
        vertices = np.concatenate([part.vertices for part in self.hall.things.parts[first:]])
        return (*vertices.min(0)[:2], *vertices.max(0)[:2])

    def clearances(self, path):
        """Metres from the (N, 2) path to each hazard, and to the walls."""
        to_walls = np.minimum(path, [LENGTH, WIDTH] - path).min()
        return {name: distance_to(outline, path).min() for name, outline in self.hazards.items()} | {"wall": to_walls}
