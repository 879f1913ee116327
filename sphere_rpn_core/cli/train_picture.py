"""Train the head that reads the picture, on a dataset of views. For a few new classes, use `teach`.

examples:
  sphere-rpn train-picture my_views --weights runs/mine/weights.safetensors --out with_picture.safetensors
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..util.files import refuse_to_overwrite
from ..util.runtime import tune_process
from .options import add_device_options, add_image_model_option, add_overwrite_option, number

if TYPE_CHECKING:
    from ..teaching.views import LabeledView


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder with a dataset.yaml")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument("--weights", type=Path, help="the network that gets the head (default: the shipped one)")
    parser.add_argument("--views", type=number(int, 1, 100), default=8, help="of each frame, cropped and recoloured")
    parser.add_argument("--rooms", type=number(int, 0, 2000), default=0, help="also learn from so many generated rooms")
    parser.add_argument("--furniture", type=Path, metavar="DIR", help="Sweet Home 3D libraries for those rooms")
    parser.add_argument("--epochs", type=number(int, 1), default=4)
    parser.add_argument("--seed", type=number(int, 0), default=0)
    add_image_model_option(parser)
    add_device_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from ..data.open import open_dataset
    from ..model.weights import SHIPPED, load_weights, save_weights
    from ..sparse.choose import choose_device
    from ..teaching.picture_training import train_heads
    from ..vision.loader import ImageModelLoader
    from ..vision.storage import attachment_of, heads_of

    refuse_to_overwrite(options.out, options.overwrite)
    dataset = open_dataset(options.dataset, "train")
    network = load_weights(options.weights or SHIPPED)
    if not network.config.class_head:
        raise InputError("the paper's recipe uses points alone")
    if network.attachment and heads_of(network.attachment).taught:
        raise InputError(f"{options.weights} holds taught classes, which a new head would lose; teach them afterwards")
    tune_process(options.threads)
    loader = ImageModelLoader(options.image_model, choose_device(options.device))
    if loader.model is None:
        raise InputError(f"this needs the image model, which is missing: {loader.status}")
    generated = _generated_views(options, dataset.classes) if options.rooms else ()
    heads = train_heads(dataset, generated, loader.model, options.views, options.epochs, options.seed)
    network.attachment = attachment_of(heads)
    save_weights(options.out, network)
    print(options.out)


def _generated_views(options: Namespace, classes: Sequence[str]) -> Iterator["LabeledView"]:
    from ..simulation.rooms.library import Library
    from ..teaching.generated_views import generated_views

    library = Library.load(options.furniture) if options.furniture else Library({})
    return generated_views(options.rooms, library, classes, options.seed)
