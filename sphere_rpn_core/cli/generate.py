"""Make labelled rooms to train or evaluate on, or a bag of a simulated tour.

examples:
  sphere-rpn generate rooms --rooms 500
  sphere-rpn generate held_out --rooms 50 --views 0 --whole 1 --seed 1 --furniture /usr/share/sweethome3d --held-out
  sphere-rpn generate tour --bag
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from ..util.runtime import allowed_cores
from .options import add_overwrite_option, number


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="DIR")
    parser.add_argument("--rooms", type=number(int, 1), default=100)
    parser.add_argument("--views", type=number(int, 0, 1000), default=3, help="camera views of each room")
    parser.add_argument(
        "--whole", type=number(float, 0, 1), default=0.15, help="share of rooms that are also scanned whole"
    )
    parser.add_argument(
        "--furniture", type=Path, metavar="DIR", help="Sweet Home 3D libraries, to add to the parametric furniture"
    )
    parser.add_argument("--kind", help="only this kind of room, such as office or open_plan")
    parser.add_argument(
        "--camera", choices=("structured", "stereo", "dense_stereo", "filled"), help="only this kind of depth camera"
    )
    parser.add_argument("--people", action="store_true", help="put people in every room, and look at them")
    parser.add_argument("--held-out", action="store_true", help="use the meshes that are kept out of training")
    parser.add_argument("--bag", action="store_true", help="write a ROS 2 bag of one room, with truth.yaml")
    parser.add_argument("--frames", type=number(int, 1), default=60, help="of the bag")
    parser.add_argument("--seed", type=number(int, 0), default=0)
    parser.add_argument("--workers", type=number(int, 1, 256), default=allowed_cores())
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from ..simulation.generate import Order, generate
    from ..simulation.rooms.furnish import ROOMS
    from ..simulation.rooms.library import Library
    from ..util.files import refuse_to_overwrite

    refuse_to_overwrite(options.out, options.overwrite)
    if options.kind not in (None, *ROOMS):
        raise InputError(f"--kind must be one of {', '.join(ROOMS)}")
    if options.held_out and not options.furniture:
        raise InputError("--held-out needs --furniture")
    library = Library.load(options.furniture, options.held_out) if options.furniture else Library({})
    if options.bag:
        from ..bags.simulate import write_tour

        write_tour(options.out, library, options.frames, options.seed)
    else:
        generate(
            options.out,
            options.rooms,
            library,
            Order(options.views, options.whole, options.seed, options.kind, options.camera, options.people),
            options.workers,
        )
    print(options.out)
