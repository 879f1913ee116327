"""The object map in the real node: its services, `map_file`, and a crash."""

import shutil
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
from live import running
from sphere_rpn_ros.srv import DeleteObject, EditObject, FindObjects, MapFile


def test_an_edited_map_outlives_a_kill(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "formats" / "object_map_1.json", tmp_path))
    respawn_map = tmp_path / "run" / "objects.json"
    parameters = ("image_model:=none", f"respawn_dir:={respawn_map.parent}")
    with running(*parameters, f"map_file:={path}") as live:
        assert "~/" in live.call(MapFile, "save_map", path="~map.json").message
        assert "nothing to change" in live.call(EditObject, "edit_object", id="3").message
        assert live.call(EditObject, "edit_object", id="3", name="My seat", class_id="couch", pin=True).success
        live.until(lambda: all(each.exists() and "My seat" in each.read_text() for each in (path, respawn_map)))
        live.process.kill()

    with running(*parameters) as live:
        [found] = live.call(FindObjects, "find_objects", class_id="fridge, couch", name="my seat").objects
        assert (found.object.id, found.name, found.pinned) == ("3", "My seat", True)
        assert [result.hypothesis.class_id for result in found.object.results] == ["sofa", "chair"]
        assert 0.03**2 < found.object.results[0].pose.covariance[0] < 0.1**2
        live.listen("objects")
        assert live.until(lambda: live.got["objects"])[-1].detections[0].results == found.object.results
        assert live.call(DeleteObject, "delete_object", id="My seat").success
        assert live.call(FindObjects, "find_objects").objects == []
