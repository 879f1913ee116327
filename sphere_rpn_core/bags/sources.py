"""Which topics of a bag hold the sensor's frames, and how their messages become clouds."""

from collections import deque
from io import BytesIO
from itertools import takewhile
from typing import Any, Protocol

import numpy as np
from PIL import Image

from ..cloud.depth_image import color_pixels, depth_pixels, from_images
from ..cloud.pointcloud2 import from_message
from ..errors import InputError
from ..messages.topics import is_sensor_topic
from ..sensors.frame import Frame
from ..util.arrays import Array
from ..util.time import SECOND, nanoseconds
from .reader import CLOUD, Bag, decoded
from .storage import Raw

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO = "sensor_msgs/msg/CameraInfo"
_SAME_MOMENT = SECOND // 20


class Source(Protocol):
    sensors: list[str]  # the topics that each give one frame for each message
    topics: list[str]

    def frames(self, raw: Raw | None) -> list[Frame]:
        """Those that this message completes. None marks the end of the bag."""


def choose_source(bag: Bag, clouds: list[str], depth: str | None, color: str | None, info: str | None) -> Source:
    if clouds:
        return Clouds([bag.named(topic, CLOUD) for topic in clouds])
    found = [topic for topic in bag.of_kind(CLOUD) if is_sensor_topic(topic)]
    if found and depth is None:
        return Clouds([_only(bag, found, "--topic")])
    images = [topic for kind in _IMAGES for topic in bag.of_kind(kind)]
    depths = [topic for topic in images if "depth" in topic.lower()]
    if depth is None and not depths:
        raise InputError(f"{bag.path} has neither a cloud nor a depth topic; its topics: {', '.join(bag.topics)}")
    aligned = [topic for topic in depths if "aligned" in topic]
    depth = bag.named(depth, *_IMAGES) if depth else _only(bag, aligned or depths, "--depth")
    colors = [topic for topic in images if topic not in (depth, *depths) and ("color" in topic or "rgb" in topic)]
    if not bag.of_kind(_INFO):
        raise InputError(f"{bag.path} has no CameraInfo topic, without which {depth} cannot become a cloud")
    info = bag.named(info, _INFO) if info else _nearest(depth, bag.of_kind(_INFO))
    paired = bag.named(color, *_IMAGES) if color else _nearest(depth, colors)
    return DepthCamera(bag, depth, paired, info, said_aligned=color is not None)


def _only(bag: Bag, topics: list[str], option: str) -> str:
    if len(topics) > 1:
        raise InputError(f"{bag.path} has several topics to choose from with {option}: {', '.join(topics)}")
    return topics[0]


def _nearest(topic: str, others: list[str]) -> str:
    def shared(other: str) -> int:
        return len(list(takewhile(bool, map(str.__eq__, topic.split("/"), other.split("/")))))

    return max(others, key=shared, default="")


class Clouds:
    def __init__(self, topics: list[str]) -> None:
        self.sensors = self.topics = topics

    def frames(self, raw: Raw | None) -> list[Frame]:
        if raw is None:
            return []
        message = decoded(raw)
        return [Frame(raw.topic, nanoseconds(message.header.stamp), message.header.frame_id, from_message(message))]


class DepthCamera:
    """Pairs each depth image with the colour image nearest in time, if the two are aligned."""

    def __init__(self, bag: Bag, depth: str, color: str, info: str, said_aligned: bool) -> None:
        self.sensors, self.topics = [depth], [topic for topic in (depth, color, info) if topic]
        self._bag, self._color, self._said_aligned = bag, color, said_aligned
        self._info: Any = None
        self._depths: deque[Any] = deque(maxlen=60)
        self._colors: deque[Any] = deque(maxlen=10)

    def frames(self, raw: Raw | None) -> list[Frame]:
        if raw is not None and raw.kind == _INFO:
            self._info = decoded(raw)
        elif raw is not None:
            (self._colors if raw.topic == self._color else self._depths).append(decoded(raw))
        frames = []
        while self._depths and self._info and (raw is None or not self._awaits_color()):
            frames.append(self._frame(self._depths.popleft()))
        return frames

    def _awaits_color(self) -> bool:
        caught_up = self._colors and _stamp(self._colors[-1]) >= _stamp(self._depths[0])
        return bool(self._color) and not caught_up and len(self._depths) < 5

    def _frame(self, image: Any) -> Frame:
        depth, info = _depth(image), self._info
        height, width = depth.shape
        scale = np.repeat([width / (info.width or width), height / (info.height or height), 1], 3)
        matrix = (info.k if hasattr(info, "k") else info.K) * scale  # ROS 1 has the capital
        cloud = from_images(depth, self._color_for(image, depth.shape), matrix)
        return Frame(self.sensors[0], _stamp(image), image.header.frame_id, cloud)

    def _color_for(self, image: Any, size: tuple[int, ...]) -> Array | None:
        nearest = min(self._colors, key=lambda color: abs(_stamp(color) - _stamp(image)), default=None)
        if nearest is None or abs(_stamp(nearest) - _stamp(image)) > _SAME_MOMENT:
            return None
        rgb = _opened(nearest.data, "RGB") if hasattr(nearest, "format") else color_pixels(nearest)
        if rgb.shape[:2] == size and (self._said_aligned or nearest.header.frame_id == image.header.frame_id):
            return rgb
        note = f"{self._color} is not aligned with {self.sensors[0]} in size and frame, so colour is not used"
        if note not in self._bag.notes:
            self._bag.notes.append(note)
        return None


def _stamp(message: Any) -> int:
    return nanoseconds(message.header.stamp)


def _opened(data: Array, mode: str | None = None) -> Array:
    try:
        return np.asarray(Image.open(BytesIO(data.tobytes())).convert(mode))
    except OSError as error:
        raise InputError(f"a compressed image is damaged, or is neither PNG nor JPEG: {error}") from error


def _depth(image: Any) -> Array:
    """Metres, from an Image or from compressed_depth_image_transport's PNG behind its 12-byte header."""
    if not hasattr(image, "format"):
        return depth_pixels(image)
    pixels = _opened(image.data[12 * ("compressedDepth" in image.format) :]).astype(np.float32)
    if not image.format.startswith("32FC1"):
        return pixels / 1000
    scale, offset = image.data[4:12].view("<f4")
    return np.where(pixels > 0, scale / (pixels - offset), 0)
