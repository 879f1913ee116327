"""Where the image model's weights come from: a folder, the local cache, or once from the Hugging Face hub."""

import hashlib
from pathlib import Path

from ..errors import InputError

REPOSITORY = "facebook/dinov2-small"
FILE = "model.safetensors"
_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
HOW_TO_GET = (
    f"run `sphere-rpn check` once with a network, or copy {FILE} from huggingface.co/{REPOSITORY} "
    "into a folder and name that as the image model"
)


class ImageModelUnavailableError(Exception):
    """The image model is not cached, and could not be downloaded."""


def weights_in(folder: Path) -> Path:
    """The folder may be the file itself."""
    path = folder if folder.is_file() else folder / FILE
    if not path.is_file():
        raise InputError(f"the image model must be auto, none or a folder with {FILE}, and there is no {path}")
    if not _is_whole(path):
        raise InputError(f"{path} is damaged, or is not the file of {REPOSITORY}")
    return path


def cached_weights() -> Path | None:
    """Never uses the network."""
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, FILE, revision=_REVISION)
    return Path(cached) if isinstance(cached, str) and _is_whole(Path(cached)) else None


def download_weights() -> Path:
    """88 MB, into the hub's usual cache. A damaged copy there is replaced."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # Without a network this fails at once, where the download would try again for half a minute.
        url = hf_hub_url(REPOSITORY, FILE, revision=_REVISION)
        get_hf_file_metadata(url, token=False, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        path = Path(hf_hub_download(REPOSITORY, FILE, revision=_REVISION, token=False))
        if not _is_whole(path):
            path = Path(hf_hub_download(REPOSITORY, FILE, revision=_REVISION, token=False, force_download=True))
    except Exception as error:  # the hub's client lets the errors of several libraries through
        raise ImageModelUnavailableError(f"could not be downloaded ({type(error).__name__})") from error
    if not _is_whole(path):
        raise ImageModelUnavailableError("was downloaded with the wrong checksum")
    return path


def _is_whole(path: Path) -> bool:
    return hashlib.sha256(path.read_bytes()).hexdigest() == _SHA256
