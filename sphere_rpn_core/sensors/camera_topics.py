"""Which image topics belong to one depth camera, told from their names as drivers and simulators give them."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
NO_COLOR = "none"

_NAMES_CACHED = 1024
_DEPTH_TRANSPORTS = ("", "/compressedDepth", "/compressed")  # best first
_COLOR_TRANSPORTS = ("", "/compressed")
_TRANSPORT = re.compile(r"/(compressedDepth|compressed|zstd|theora|ffmpeg)$")
# What an image shows, by a word in its topic. The first of a name's words counts: `depth_to_rgb` is depth.
_ROLES = {
    "depth": ("depth",),
    "color": ("color", "colour", "rgb", "bgr"),
    "left": ("left",),
    "right": ("right",),
    "other": ("ir", "infra", "infrared", "confidence", "disparity", "mask", "segmentation", "thermal", "overlay"),
}
_ROLE_OF_WORD = {word: role for role, words in _ROLES.items() for word in words}
_COLOR_ROLES = ("color", "", "left", "right")  # best first
_CAMERA_WORDS = {"camera", "cam"}
_ALIGNED_WORDS = {"aligned", "registered", "to"}
_RECTIFIED_WORDS = {"rect", "rectified"}
_GRAY_WORDS = {"gray", "grey", "mono"}
_FORM_WORDS = {"image", "raw", "data", "info", "hw", "sw", "stereo", "converted"}
_STREAM_WORDS = {*_ROLE_OF_WORD, *_ALIGNED_WORDS, *_RECTIFIED_WORDS, *_GRAY_WORDS, *_FORM_WORDS} - {"left", "right"}


class CameraTopics(NamedTuple):
    """A topic is empty if there is none."""

    depth: str
    depth_info: str = ""
    color: str = ""
    color_info: str = ""
    is_one_device: bool = True  # whether color is known to come from the same housing as depth
    is_aligned: bool = False  # whether the topic's name or the user says that both images show the same view

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.depth_info, self.color_info, self.color, self.depth))))


class ImageTopics:
    """The image and camera info topics of a bag, or of a running system."""

    def __init__(self, types: dict[str, str]) -> None:
        self._images = {topic for topic, kind in types.items() if kind in (IMAGE, COMPRESSED_IMAGE)}
        self._infos = sorted(topic for topic, kind in types.items() if kind == CAMERA_INFO)
        self._has_transforms = any(topic.rpartition("/")[2] in ("tf", "tf_static") for topic in types)
        streams = sorted({_TRANSPORT.sub("", topic) for topic in self._images})
        self._roles = {stream: _role(stream) for stream in streams}
        # Gazebo's `/depth_camera/image_raw` is color if there is a `/depth_camera/depth/image_raw`, and else depth.
        plain_depths = [stream for stream in streams if self._roles[stream] == "depth"]
        for stream in streams:
            if self._roles[stream] == "depth camera":
                self._roles[stream] = "" if any(_same_device(stream, other) for other in plain_depths) else "depth"

    def cameras(self) -> list[list[str]]:
        """For each depth camera its depth topics, best first."""
        by_device: dict[tuple[str, ...], list[str]] = {}
        for stream, role in self._roles.items():
            if role == "depth" and (topic := self._transport(stream, _DEPTH_TRANSPORTS)):
                by_device.setdefault(_device(stream), []).append(topic)
        return [sorted(topics, key=self._depth_rank) for topics in by_device.values()]

    def has(self, stream: str) -> bool:
        """Whether an image is there under this topic, raw or compressed."""
        return bool(self._transport(stream, _DEPTH_TRANSPORTS))

    def complete(self, depth: str, color: str = "", info: str = "") -> CameraTopics:
        """Finds the topics that are not named."""
        depth = self._transport(depth, _DEPTH_TRANSPORTS) or depth
        is_named = bool(color)
        if color == NO_COLOR:
            color = ""
        elif color:
            color = self._transport(color, _COLOR_TRANSPORTS) or color
        else:
            color = self._color_for(depth)
        return CameraTopics(
            depth=depth,
            depth_info=info or self._depth_info(depth),
            color=color,
            color_info=self._color_info(color) if color else "",
            is_one_device=is_named or _same_device(depth, color),
            is_aligned=is_named or _is_aligned(depth),
        )

    def _transport(self, stream: str, transports: Iterable[str]) -> str:
        return next((stream + end for end in transports if stream + end in self._images), "")

    def _depth_rank(self, depth: str) -> tuple[bool, bool, bool, int]:
        """Depth as the sensor sees it has the widest view, so it comes first if it can be registered."""
        topics = self.complete(depth)
        has_own_info = _role(topics.depth_info) == "depth"
        can_register = has_own_info and (not topics.color or (self._has_transforms and bool(topics.color_info)))
        is_second_choice = _is_aligned(depth) == can_register
        is_aligned_to_infrared = "infra" in depth
        return depth.endswith("/compressed"), is_aligned_to_infrared, is_second_choice, len(depth)

    def _color_for(self, depth: str) -> str:
        def rank(topic: str) -> tuple[bool, bool, int, bool, int, bool, int]:
            stream = _TRANSPORT.sub("", topic)
            return (
                not _same_device(depth, topic),
                bool(_GRAY_WORDS & set(_words(stream))),
                _COLOR_ROLES.index(self._roles[stream]),
                _is_aligned(topic),  # color that was warped onto the depth has holes
                -_shared_folders(depth, topic),
                not is_rectified(topic),
                len(stream),
            )

        streams = [stream for stream, role in self._roles.items() if role in _COLOR_ROLES]
        topics = [self._transport(stream, _COLOR_TRANSPORTS) for stream in streams]
        candidates = [topic for topic in self._available_to(depth, topics) if topic and topic != depth]
        return min(candidates, key=rank, default="")

    def _depth_info(self, depth: str) -> str:
        def rank(info: str) -> tuple[int, bool]:
            wanted_role = "color" if _is_aligned(depth) else "depth"
            return -_shared_folders(depth, info), _role(info) != wanted_role

        return min(self._available_to(depth, self._infos), key=rank, default="")

    def _color_info(self, color: str) -> str:
        roles = (_role(color), "color", "")
        infos = [info for info in self._infos if _role(info) in roles and _same_device(color, info)]
        return min(infos, key=lambda info: (-_shared_folders(color, info), roles.index(_role(info))), default="")

    def _available_to(self, depth: str, topics: Collection[str]) -> list[str]:
        """Without those that belong to another depth camera."""
        depths = [stream for stream, role in self._roles.items() if role == "depth"]
        taken = {topic for topic in topics for other in depths if _same_device(other, topic)}
        return [topic for topic in topics if _same_device(depth, topic) or topic not in taken]


def is_rectified(topic: str) -> bool:
    return bool(_RECTIFIED_WORDS & set(_words(topic)))


def _is_aligned(topic: str) -> bool:
    return bool(_ALIGNED_WORDS & set(_words(topic)))


def _words(name: str) -> list[str]:
    """In lower case, with numbers apart: "/cam2/depthImage" gives cam, 2, depth and image."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def _folders(topic: str) -> list[str]:
    return _TRANSPORT.sub("", topic).removesuffix("camera_info").strip("/_").split("/")


@lru_cache(_NAMES_CACHED)
def _role(topic: str) -> str:
    """By the innermost part of the name that says anything; empty if none does."""
    folders = _folders(topic)
    if "sphere_rpn" in folders:
        return "other"
    for folder in reversed(folders):
        words = _words(folder)
        roles = [_ROLE_OF_WORD[word] for word in words if word in _ROLE_OF_WORD]
        roles.sort(key=lambda role: role in ("left", "right"))
        if folder == "stereo":  # an OAK-D's depth
            return "depth"
        if roles[:1] == ["depth"] and _CAMERA_WORDS & set(words):
            return "depth camera"
        if roles:
            return "other" if "other" in roles and "aligned" not in words else roles[0]
    return ""


@lru_cache(_NAMES_CACHED)
def _device(topic: str) -> tuple[str, ...]:
    """The words of a name that tell cameras apart, and not the streams of one camera."""
    name = re.sub(r"infra\d|sensor_\d+/[A-Za-z]+_\d+", "", "/".join(_folders(topic)))  # a RealSense's streams
    words = []
    for folder in map(_words, name.split("/")):
        names_a_camera = _CAMERA_WORDS & set(folder)
        words += [word for word in folder if names_a_camera or word not in _STREAM_WORDS]
    return tuple(words)


def _same_device(first: str, second: str) -> bool:
    return all(own == other for own, other in zip(_device(first), _device(second), strict=False))


def _shared_folders(first: str, second: str) -> int:
    pairs = zip(_folders(first), _folders(second), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
