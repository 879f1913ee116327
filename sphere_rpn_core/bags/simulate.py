"""A simulated tour as a bag, with its ground truth."""

from pathlib import Path

import yaml
from tqdm import tqdm

from ..simulation.rooms.furnish import furnished_room
from ..simulation.rooms.library import Library
from ..simulation.rooms.rng import Rng
from ..simulation.rooms.sensors import Camera
from ..simulation.tour import Tour
from ..util.files import atomic_write
from ..util.time import SECOND
from .reader import CLOUD, TRANSFORMS
from .writer import writing_bag


def write_tour(folder: Path, library: Library, frames: int, seed: int) -> None:
    rng = Rng((seed, 1 << 30))  # no dataset has a room of this number
    room = furnished_room(rng, library, rng.pick(["living_room", "office", "bedroom", "dining_room"]))
    tour = Tour(room, rng, Camera(424, 300, 75))
    with writing_bag(folder) as bag:
        for index, stop in enumerate(tqdm(tour.lap(frames), "frames", frames, disable=None)):
            stamp = 1000 * SECOND + index * SECOND // 5
            bag.write("/tf", TRANSFORMS, stamp, stop.transforms_message(stamp))
            bag.write("/points", CLOUD, stamp + 1, stop.cloud_message(stamp, labeled=True))
    with atomic_write(folder / "truth.yaml") as partial:
        partial.write_text(yaml.safe_dump({"objects": tour.truth()}, default_flow_style=None, sort_keys=False))
