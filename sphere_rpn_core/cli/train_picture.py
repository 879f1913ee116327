"""Train the head that reads the picture, on a dataset of views. For a few new classes, use `teach`.

examples:
  sphere-rpn train-picture my_views --weights runs/mine/weights.safetensors --out with_picture.safetensors
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from ..util.files import refuse_to_overwrite
from ..util.runtime import tune_process
from .options import add_device_options, add_image_model_option, add_overwrite_option, number


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="a folder with a dataset.yaml")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument("--weights", type=Path, help="the network that gets the head (default: the shipped one)")
    parser.add_argument("--views", type=number(int, 1, 100), default=8, help="of each frame, cropped and recoloured")
    parser.add_argument("--rooms", type=number(int, 0), default=0, help="also learn from so many generated rooms")
    parser.add_argument("--furniture", type=Path, metavar="DIR", help="Sweet Home 3D libraries for those rooms")
    parser.add_argument("--photos", type=Path, nargs="+", default=[], metavar="DIR", help="unlabelled photographs")
    parser.add_argument("--teacher", default="facebook/dinov2-base", metavar="MODEL", help="labels those photographs")
    parser.add_argument("--epochs", type=number(int, 1), default=4)
    parser.add_argument("--seed", type=number(int, 0), default=0)
    add_image_model_option(parser)
    add_device_options(parser)
    add_overwrite_option(parser)


def run(options: Namespace) -> None:
    from ..data.open import open_dataset
    from ..model.weights import SHIPPED, load_weights, save_weights
    from ..sparse.choose import choose_engine
    from ..teaching.photos import find_photos
    from ..teaching.picture_training import HeadRun, train_heads
    from ..training.teacher import Teacher
    from ..vision.loader import ImageModelLoader
    from ..vision.storage import attachment_of, heads_of

    refuse_to_overwrite(options.out, options.overwrite)
    dataset = open_dataset(options.dataset, "train")
    photos = find_photos(options.photos)
    network = load_weights(options.weights or SHIPPED)
    if not network.config.class_head:
        raise InputError("the paper's recipe uses points alone")
    if network.attachment and heads_of(network.attachment).taught:
        raise InputError(f"{options.weights} holds taught classes, which a new head would lose; teach them afterwards")
    tune_process(options.threads)
    engine = choose_engine(device=options.device)
    loader = ImageModelLoader(options.image_model, engine.device)
    if loader.model is None:
        raise InputError(f"this needs the image model, which is missing: {loader.status}")
    head_run = HeadRun(
        views=options.views,
        epochs=options.epochs,
        seed=options.seed,
        rooms=options.rooms,
        furniture=options.furniture,
        photos=photos,
        teacher=Teacher(options.teacher, engine.device, engine.dtype) if photos else None,
    )
    heads = train_heads(dataset, loader.model, head_run)
    network.attachment = attachment_of(heads)
    save_weights(options.out, network)
    print(options.out)
