"""The services of the object map."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.node import Node
from scipy.spatial.transform import Rotation
from std_srvs.srv import Trigger

from sphere_rpn_core import InputError
from sphere_rpn_core.classes import known_class
from sphere_rpn_core.messages import builders
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_ros.srv import FindObjects, MapFile

from .convert import filled


def offer_services(node: Node, pipeline: Callable[[], Pipeline], changed: Callable[[], None]) -> None:
    """`pipeline` raises InputError while there is none; `changed` is called when a service has changed the map."""

    def find_objects(request: Any) -> builders.Message:
        label = request.class_id.strip() and known_class(request.class_id, pipeline().detector.object_classes)
        pipeline().map.require_frame()
        snapshot = pipeline().map.snapshot()
        found = [
            (mapped, distance, pipeline().navigator.approach(mapped, snapshot))
            for mapped, distance in snapshot.nearest(label, request.max_distance)
        ]
        head = builders.header(node.get_clock().now().nanoseconds, snapshot.frame)
        objects = [
            {
                "object": builders.mapped_object(head, track),
                "distance": distance,
                "approach": {
                    "header": head,
                    "pose": builders.pose(place.position, Rotation.from_euler("z", place.yaw).as_matrix()),
                },
                "approach_is_free": place.free,
            }
            for track, distance, place in found
        ]
        return {"objects": objects}

    def save_map(request: Any) -> builders.Message:
        pipeline().map.save(path := _path(request))
        return {"message": f"saved {path}"}

    def load_map(request: Any) -> builders.Message:
        pipeline().map.load(path := _path(request))
        changed()
        return {"message": f"loaded {path}"}

    def clear_objects(_: Any) -> builders.Message:
        pipeline().map.clear()
        changed()
        return {}

    services = {find_objects: FindObjects, save_map: MapFile, load_map: MapFile, clear_objects: Trigger}
    for handler, kind in services.items():
        node.create_service(kind, f"~/{handler.__name__}", _answering(handler))


def _path(request: Any) -> Path:
    if not request.path.strip():
        raise InputError("path is empty")
    return Path(request.path.strip()).expanduser().resolve()


def _answering(handler: Callable[[Any], builders.Message]) -> Callable[[Any, Any], Any]:
    def answer(request: Any, response: Any) -> Any:
        try:
            return filled(response, {"success": True} | handler(request))
        except (InputError, OSError) as error:
            return filled(response, {"success": False, "message": str(error)})

    return answer
