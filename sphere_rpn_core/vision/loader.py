"""Gets the image model as the `image_model` setting asks, and says how that went."""

import logging
from pathlib import Path
from threading import Thread

import torch

from . import hub
from .image_model import ImageModel

_LOG = logging.getLogger("sphere_rpn")


class ImageModelLoader:
    """`model` is None while detection must do with points alone; `status` then says why."""

    def __init__(self, setting: str | Path, device: torch.device, wait: bool = True) -> None:
        """Without `wait`, a download goes on in the background and `model` appears when it is done."""
        self._device = device
        self.model: ImageModel | None = None
        self.status = "off"
        self.failed = False
        choice = str(setting).strip()
        if choice.lower() == "none":
            return
        if choice.lower() != "auto":
            self._use(hub.weights_in(Path(choice).expanduser()))
        elif cached := hub.cached_weights():
            self._use(cached)
        elif wait:
            self._download()
            if self.failed:
                _LOG.warning(self.status)
        else:
            self.status = "being downloaded; detecting on points alone until then"
            Thread(target=self._download, name="image model download", daemon=True).start()

    def _download(self) -> None:
        try:
            self._use(hub.download_weights())
        except hub.ImageModelUnavailableError as error:
            self.status = f"detecting on points alone, less accurately: the image model {error}; {hub.HOW_TO_GET}"
            self.failed = True

    def _use(self, path: Path) -> None:
        self.model = ImageModel(path, self._device)
        self.status = f"{hub.REPOSITORY} on {self._device}"
