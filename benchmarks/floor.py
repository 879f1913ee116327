"""How often up and the floor are found in generated clouds, and how long that takes. See docs/floor.md."""

import time
from collections import defaultdict

import numpy as np

from sphere_rpn_core.cloud.gravity import find_gravity_frame
from sphere_rpn_core.simulation.rooms.furnish import furnished_room
from sphere_rpn_core.simulation.rooms.library import Library
from sphere_rpn_core.simulation.rooms.rng import Rng
from sphere_rpn_core.simulation.rooms.scene import Scene
from sphere_rpn_core.simulation.rooms.sensors import Camera, camera_pose

from .floor_views import Case, cases

ROOMS = 50
SHOWS_FLOOR = 0.015  # share of the points
RIGHT = 0.05  # metres
WRONG = 0.15
REPEATS = 200


def floor_error(case: Case) -> tuple[bool, float]:
    """Whether the floor is said to be known, and its distance from the true one under the lowest points."""
    frame = find_gravity_frame(case.xyz)
    heights = case.xyz @ case.up - case.floor
    low = np.abs(heights) <= max(0.04, np.quantile(np.abs(heights), 0.02))
    on_floor = case.xyz[low] - heights[low, None] * case.up
    return frame.floor_seen, float(np.median(np.abs((on_floor - frame.origin) @ frame.up)))


def milliseconds_for_a_frame() -> float:
    rng = Rng(0)
    room = furnished_room(rng, Library({}), "living_room")
    pose = camera_pose((*room.free_spots()[0], 1.2), 0.8, 0.3)
    rays = Camera().rays()
    depth = Scene(room.shape).cast(pose[:3, 3], rays @ pose[:3, :3].T).distance
    xyz = (rays * depth[:, None]).astype(np.float32)
    seconds = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        find_gravity_frame(xyz)
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def main() -> None:
    groups = defaultdict(list)
    for case in cases(0, ROOMS):
        shown = "floor in view" if case.floor_share >= SHOWS_FLOOR else "little or none"
        groups[f"{case.kind}, {shown}"].append(floor_error(case))
    for name, results in sorted(groups.items()):
        known, errors = map(np.array, zip(*results, strict=True))
        guesses = f", guessed to {np.median(errors[~known]):.2f} m" if not known.all() else ""
        print(
            f"{name}: {len(known)} clouds, {(known & (errors < RIGHT)).mean():.0%} right, "
            f"{(known & (errors > WRONG)).mean():.1%} wrong, {(~known).mean():.0%} unknown{guesses}"
        )
    print(f"{milliseconds_for_a_frame():.2f} ms for 640 x 480 points")


if __name__ == "__main__":
    main()
