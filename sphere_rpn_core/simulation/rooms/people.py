"""Puts people into a furnished room: on its seats, and on its free floor."""

import numpy as np

from ...geometry.rigid import transform_points, yaw_rotation
from ...util.arrays import Array
from . import body
from .layout import Layout
from .library import Library
from .rng import Rng
from .scene import Scene
from .shapes import Shape

_SEATS = {"chair": 0.25, "sofa": 0.6, "bed": 0.15}  # the chance that a place on each is taken, in a room with people
_MAX_SEATED = 4
_PLACE_WIDTH = 0.75  # metres of a sofa for each person
_SEAT_HEIGHTS = (0.28, 0.75)  # metres
_MAX_SEAT_DEPTH = 0.55  # metres; on a deeper seat one does not reach the back
_ACCOMPANIED = 0.3  # the chance that someone stands next to a seated person
_MESH_SHARE = 0.35


def add_people(room: Layout, rng: Rng, library: Library) -> None:
    _seat_people(room, rng, library)
    for _ in range(rng.pick([0, 1, 1, 2, 3])):
        from_mesh = "person" in library.meshes and rng.chance(_MESH_SHARE)
        room.anywhere(library.draw(rng, "person") if from_mesh else body.standing(rng), square=False)


def _seat_people(room: Layout, rng: Rng, library: Library) -> None:
    scene = Scene(room.shape)
    places = []
    for instance, box in scene.boxes().items():
        seat = scene.objects[instance - 1]
        count = max(1, int(np.linalg.norm(box[:3, 1]) / _PLACE_WIDTH))
        for across in (np.arange(count) + 0.5) / count - 0.5:
            if rng.chance(_SEATS.get(seat.label, 0)):
                edge = transform_points(box, np.array([0.5, 0.8 * across + rng.about(0.04), 0])) * [1, 1, 0]
                places.append((instance, edge, box[:3, 0] / np.linalg.norm(box[:3, 0])))
    for index in rng.numpy.permutation(len(places))[:_MAX_SEATED]:
        instance, edge, front = places[index]
        if (person := _person_on(scene, instance, edge, front, rng, library)) is not None:
            yaw = scene.objects[instance - 1].yaw
            room.shape.add(person, edge, yaw + rng.about(0.15))
            if rng.chance(_ACCOMPANIED):
                _stand_beside(room, scene, edge, yaw, rng)


def _stand_beside(room: Layout, scene: Scene, edge: Array, yaw: float, rng: Rng) -> None:
    """People who nearly touch must be told apart."""
    place = edge + yaw_rotation(yaw) @ [rng.pick([-1, 1]) * rng(0.55, 0.9), -rng(0.2, 0.6), 0]
    below = scene.cast(place + np.array([0, 0, 1.5]), np.array([[0, 0, -1]]))
    if 0 < place[0] < room.width and 0 < place[1] < room.depth and below.label_names() == ["floor"]:
        room.shape.add(body.standing(rng), place, yaw + rng.about(0.8))


def _person_on(scene: Scene, instance: int, edge: Array, front: Array, rng: Rng, library: Library) -> Shape | None:
    """Someone on the seat whose front edge is over `edge`, as seen from there; None where a table is in the way."""
    from_above = scene.cast(edge - 0.27 * front + [0, 0, 1.5], np.array([[0, 0, -1]]))
    height = from_above.points[0, 2]
    if from_above.instance[0] != instance or not _SEAT_HEIGHTS[0] < height < _SEAT_HEIGHTS[1]:
        return None
    to_back = scene.free_distance(edge - 0.2 * front + [0, 0, height + 0.25], -front[None])[0]
    backrest = min(0.2 + to_back, _MAX_SEAT_DEPTH)
    if "seated_person" in library.meshes and rng.chance(_MESH_SHARE / 2):
        mesh = library.draw(rng, "seated_person")
        return mesh.transformed(np.eye(3), (0, backrest - mesh.bounds[1][1], 0))
    return body.seated(rng, height - rng(0, 0.04), backrest)
