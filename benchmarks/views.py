"""Simulated camera frames of one furnished room, for the benchmarks of the node."""

from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.sensors import Camera
from sphere_rpn_core.simulation.tour import Tour


def views(width, height, count):
    """From places round the room."""
    rng = Rng(3)
    room = furnished_room(rng, Library({}), "living_room")
    return list(Tour(room, rng, Camera(width, height, 75)).lap(count))
