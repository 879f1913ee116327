"""Which topics of a bag hold the sensors' frames, and how their messages become frames."""

from collections.abc import Sequence

from ..cloud.pointcloud2 import from_message
from ..errors import InputError
from ..messages.topics import is_sensor_topic
from ..sensors.camera_topics import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, NO_COLOR, CameraTopics, ImageTopics
from ..sensors.frame import Frame
from ..sensors.parameters import NamedCamera, SensorParameters
from ..sensors.rgbd import RgbdPairing, RgbdStreams
from ..sensors.tf_buffer import TransformBuffer
from ..util.time import SECOND, nanoseconds
from .reader import CLOUD, Bag, decoded
from .realsense import SdkReader, is_sdk_topic
from .storage import Raw


class Source:
    """The sensors of a bag."""

    def __init__(self, bag: Bag, clouds: list[str], cameras: list[CameraTopics], params: SensorParameters) -> None:
        self._clouds = clouds
        self._cameras = [_Camera(bag, topics, params) for topics in cameras]
        self.sensors = [*clouds, *(topics.depth for topics in cameras)]  # each gives one frame for each message
        self.topics = [*clouds, *(topic for camera in self._cameras for topic in camera.topics)]

    def frames(self, raw: Raw | None, transforms: TransformBuffer) -> list[Frame]:
        """Those that this message completes. None marks the end of the bag."""
        frames = [frame for camera in self._cameras for frame in camera.frames(raw, transforms)]
        if raw is not None and raw.topic in self._clouds:
            message = decoded(raw)
            header = message.header
            frames.append(Frame(raw.topic, nanoseconds(header.stamp), header.frame_id, from_message(message)))
        return frames


def choose_source(bag: Bag, clouds: Sequence[str], params: SensorParameters) -> Source:
    """The named clouds and cameras, or else the only cloud topic, or else the only camera."""
    images = ImageTopics({name: topic.kind for name, topic in bag.topics.items()})
    clouds = [bag.named(topic, CLOUD) for topic in clouds]
    named = params.cameras
    if not clouds and not named:
        found = [topic for topic in bag.of_kind(CLOUD) if is_sensor_topic(topic)]
        if found:
            clouds = [_only(bag, found, "--topic")]
        elif depths := [topics[0] for topics in images.cameras()]:
            named = [params.camera_with(_only(bag, depths, "--depth"))]
        else:
            raise InputError(f"{bag.path} has neither a cloud nor a depth topic; its topics: {', '.join(bag.topics)}")
    return Source(bag, clouds, [_camera_topics(bag, images, camera) for camera in named], params)


def _only(bag: Bag, topics: list[str], option: str) -> str:
    if len(topics) > 1:
        raise InputError(f"{bag.path} has several topics to choose from with {option}: {', '.join(topics)}")
    return topics[0]


def _camera_topics(bag: Bag, images: ImageTopics, named: NamedCamera) -> CameraTopics:
    color = named.color
    if color not in ("", NO_COLOR):
        color = _image_topic(bag, images, color)
    info = named.info and bag.named(named.info, CAMERA_INFO)
    topics = images.complete(_image_topic(bag, images, named.depth), color, info)
    if not topics.depth_info:
        raise InputError(f"{bag.path} has no CameraInfo topic for {topics.depth}, which is needed to make a cloud")
    return topics


def _image_topic(bag: Bag, images: ImageTopics, typed: str) -> str:
    """An image that was recorded only compressed may be named by its raw topic."""
    absolute = "/" + typed.lstrip("/")
    return absolute if images.has(absolute) else bag.named(typed, IMAGE, COMPRESSED_IMAGE)


class _Camera:
    def __init__(self, bag: Bag, topics: CameraTopics, params: SensorParameters) -> None:
        self._bag = bag
        self._has_named_unit = params.meters_per_depth_unit is not None
        self._sdk = SdkReader(bag, topics.depth) if is_sdk_topic(topics.depth) else None
        self._pairing = RgbdPairing(topics.depth, RgbdStreams(topics, TransformBuffer(), params, self._note))
        self._held: list[Frame] = []
        self.topics = [*topics.names, *(self._sdk.topics if self._sdk else ())]

    def frames(self, raw: Raw | None, transforms: TransformBuffer) -> list[Frame]:
        """Nothing in a replay is urgent, so a frame is held until it has its color."""
        streams = self._pairing.streams
        streams.transforms = self._sdk.extrinsics if self._sdk else transforms
        now = float("inf") if raw is None else raw.time / SECOND
        if raw is not None and raw.topic in self.topics:
            message = self._sdk.read(raw, streams, self._has_named_unit) if self._sdk else decoded(raw)
            self._held += self._pairing.add(raw.topic, message, now)
        ready = []
        while self._held and not self._held[0].awaits_color(now):
            ready.append(self._held.pop(0))
        return ready

    def _note(self, problem: str) -> None:
        note = f"in some frames {problem}"
        if note not in self._bag.notes:
            self._bag.notes.append(note)
