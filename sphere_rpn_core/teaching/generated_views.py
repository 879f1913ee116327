"""Views of generated rooms for the picture's head.

A head that has seen photographs alone overrules the points on a simulator's pictures, and has seen few low cameras.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..classes import CLASSES
from ..cloud.checks import valid_points
from ..cloud.gravity import find_gravity_frame
from ..data.sample import UNLABELED
from ..simulation.generate import inhabited_room, lighting_for, viewpoint
from ..simulation.rooms.library import Library
from ..simulation.rooms.rng import Rng
from ..simulation.rooms.scene import Scene
from ..simulation.rooms.sensors import Camera
from .views import LabeledView

VIEWS_OF_A_ROOM = 2
_WIDTH = 352  # pixels; a little more than the image model reads
_CAMERA_HEIGHTS = (0.2, 1.6)  # metres
_ROWS_OF_CHAIRS = 0.15  # the share of waiting rooms
_MIN_VALID_SHARE = 0.2  # of the pixels


def generated_views(rooms: int, library: Library, classes: Sequence[str], seed: int) -> Iterator[LabeledView]:
    """Labelled with indices into `classes`. What those lack is unlabelled."""
    index_of = np.full(256, UNLABELED, np.uint8)
    index_of[: len(CLASSES)] = [classes.index(name) if name in classes else UNLABELED for name in CLASSES]
    for number in range(rooms):
        rng = Rng((seed, number))
        room = inhabited_room(rng, library, "waiting_room" if rng.chance(_ROWS_OF_CHAIRS) else None)
        scene = Scene(room.shape)
        for _ in range(VIEWS_OF_A_ROOM):
            camera = Camera.random(rng)
            camera = replace(camera, width=_WIDTH, height=_WIDTH * camera.height // camera.width)
            pose = viewpoint(scene, room.free_spots(), rng, rng(*_CAMERA_HEIGHTS))
            sample = camera.look(scene, pose, lighting_for(room, rng), rng)
            if valid_points(sample.xyz).mean() >= _MIN_VALID_SHARE:
                gravity_frame = find_gravity_frame(sample.xyz, pose[2, :3])._replace(sensor_origin=np.zeros(3))
                yield LabeledView.of(f"room {number}", replace(sample, label=index_of[sample.label]), gravity_frame)
