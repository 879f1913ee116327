"""The services of the object map."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from sphere_rpn_core import InputError
from sphere_rpn_core.classes import known_class
from sphere_rpn_core.mapping.storage import typed_path
from sphere_rpn_core.messages import builders
from sphere_rpn_core.messages.map_objects import found_object
from sphere_rpn_core.pipeline.pipeline import Pipeline
from sphere_rpn_core.util.text import split_csv
from sphere_rpn_ros.srv import DeleteObject, EditObject, FindObjects, MapFile

from .convert import filled


def offer_services(node: Node, pipeline: Callable[[], Pipeline], changed: Callable[[], None]) -> None:
    """`pipeline` raises InputError while there is none; `changed` is called when a service has changed the map."""

    def find_objects(request: Any) -> builders.Message:
        labels = [known_class(typed, pipeline().map.classes()) for typed in split_csv(request.class_id)]
        if not request.max_distance >= 0:
            raise InputError(f"max_distance is {request.max_distance}; it must be metres, or 0 for no limit")
        pipeline().map.require_frame()
        snapshot = pipeline().map.snapshot()
        nearest = snapshot.nearest(labels, request.max_distance, request.name.strip(), request.max_results)
        head = builders.header(node.get_clock().now().nanoseconds, snapshot.frame)
        approach = pipeline().navigator.approach
        return {"objects": [found_object(head, each, distance, approach(each, snapshot)) for each, distance in nearest]}

    def edit_object(request: Any) -> builders.Message:
        if request.pin and request.unpin:
            raise InputError("pin and unpin are both set")
        changes: dict[str, Any] = {"name": "", "label": "", "pinned": False} if request.reset else {}
        if request.name.strip():
            changes["name"] = request.name
        if request.class_id.strip():
            changes["label"] = known_class(request.class_id, pipeline().map.classes())
        if request.pin or request.unpin:
            changes["pinned"] = request.pin
        if not changes:
            raise InputError("nothing to change: set name, class_id, pin, unpin or reset")
        mapped = pipeline().map.edit(request.id, **changes)
        changed()
        return {"message": f"changed {mapped.label} {mapped.id}"}

    def delete_object(request: Any) -> builders.Message:
        pipeline().map.delete(request.id)
        changed()
        return {}

    def save_map(request: Any) -> builders.Message:
        path = typed_path(request.path)
        pipeline().map.save(path)
        return {"message": f"saved {path}"}

    def load_map(request: Any) -> builders.Message:
        path = typed_path(request.path)
        pipeline().map.load(path)
        changed()
        return {"message": f"loaded {path}"}

    def clear_objects(_: Any) -> builders.Message:
        pipeline().map.clear()
        changed()
        return {}

    services = {
        find_objects: FindObjects,
        edit_object: EditObject,
        delete_object: DeleteObject,
        save_map: MapFile,
        load_map: MapFile,
        clear_objects: Trigger,
    }
    for handler, kind in services.items():
        node.create_service(kind, f"~/{handler.__name__}", _answering(handler))


def _answering(handler: Callable[[Any], builders.Message]) -> Callable[[Any, Any], Any]:
    def answer(request: Any, response: Any) -> Any:
        try:
            return filled(response, {"success": True} | handler(request))
        except (InputError, OSError) as error:
            return filled(response, {"success": False, "message": str(error)})

    return answer
