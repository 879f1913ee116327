"""The furnished room in which the node and its parts are timed."""

from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.sensors import Camera
from sphere_rpn_core.simulation.tour import Tour

FIELD_OF_VIEW = 75  # degrees


def lap(width, height, count):
    """Simulated frames from places round the room."""
    rng = Rng(3)
    room = furnished_room(rng, Library({}), "living_room")
    return Tour(room, rng, Camera(width, height, FIELD_OF_VIEW)).lap(count)
