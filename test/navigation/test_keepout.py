from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from furnishing import mapped, snapshot

from sphere_rpn_core import InputError
from sphere_rpn_core.classes import OBJECT_CLASSES
from sphere_rpn_core.messages.outputs import Outputs
from sphere_rpn_core.navigation.keepout import INSCRIBED, LETHAL, NO_COST, margins_from
from sphere_rpn_core.navigation.navigator import Navigator
from sphere_rpn_core.navigation.parameters import NavigationParameters

TABLE = mapped("table", 3, 2, (1.4, 0.8, 0.75), id=1)


@pytest.fixture
def navigator():
    return Navigator(OBJECT_CLASSES, "map")


def cost_at(mask, x, y):
    column, row = ((np.array([x, y]) - mask.origin) // mask.resolution).astype(int)
    return mask.cost[row, column]


def static_map(frame, x, y, resolution, width, height):
    origin = SimpleNamespace(position=SimpleNamespace(x=x, y=y))
    info = SimpleNamespace(origin=origin, resolution=resolution, width=width, height=height)
    return SimpleNamespace(header=SimpleNamespace(frame_id=frame), info=info)


@pytest.mark.parametrize("radius", [0.2, 0.5])
def test_a_footprint_is_lethal_and_its_margin_begins_beyond_the_robots_radius(navigator, radius):
    navigator.configure(NavigationParameters(robot_radius=radius))
    mask = navigator.keepout(snapshot(TABLE))
    assert cost_at(mask, 3, 2) == cost_at(mask, 2.32, 1.62) == LETHAL
    assert cost_at(mask, 3, 2.46) == cost_at(mask, 3, 2.36 + radius) == INSCRIBED
    assert INSCRIBED > cost_at(mask, 3, 2.42 + radius) > cost_at(mask, 3, 2.52 + radius) > 0
    assert cost_at(mask, 3, 2.62 + radius) == NO_COST


def test_only_settled_furniture_in_the_robots_way_is_drawn(navigator):
    person = replace(TABLE, traits=replace(TABLE.traits, moves=True))
    left_out = [mapped("door", 1, 1), mapped("picture", 2, 1), mapped("cabinet", 3, 1, bottom=1.4), person]
    left_out.append(mapped("cabinet", 5, 1, bottom=-0.9))
    assert (navigator.keepout(snapshot(*left_out, mapped("chair", 4, 4, settled=False))).cost == NO_COST).all()


def test_the_floor_within_an_l_shaped_sofa_stays_open(navigator):
    sofa = mapped("sofa", 2, 2, (3, 3, 0.8))
    x, y = np.mgrid[0.5:3.5:0.05, 0.5:3.5:0.05].reshape(2, -1)
    mask = navigator.keepout(snapshot(replace(sofa, points=np.column_stack([x, y, 0 * x])[(x < 1.3) | (y < 1.3)])))
    assert cost_at(mask, 1, 3) == cost_at(mask, 3, 1) == LETHAL
    assert cost_at(mask, 2.6, 2.6) == NO_COST


def test_a_robot_on_a_footprint_has_a_way_out_until_it_has_left(navigator):
    assert cost_at(navigator.keepout(snapshot(TABLE, robot=(2.1, 0, 0))), 2.35, 2) == LETHAL
    mask = navigator.keepout(snapshot(TABLE, robot=(2.2, 2, 0)))
    assert cost_at(mask, 2.45, 2) < LETHAL == cost_at(mask, 3, 2)
    assert navigator.keepout(snapshot(TABLE, robot=(2.15, 2, 0))) is mask
    assert cost_at(navigator.keepout(snapshot(TABLE, robot=(1.5, 2, 0))), 2.35, 2) == LETHAL


def test_the_mask_has_the_static_maps_extent_with_objects_and_without(navigator):
    navigator.set_static_map(static_map("map", -7.5, -2, 0.1, 110, 60))
    for objects in ([TABLE, mapped("chair", 50, 50)], []):
        mask = navigator.keepout(snapshot(*objects, frame="map"))
        assert (mask.cost.shape, tuple(mask.origin), mask.resolution) == ((60, 110), (-7.5, -2), 0.1)
        assert cost_at(mask, 3, 2) == (LETHAL if objects else NO_COST)
    assert navigator.keepout(snapshot(TABLE, frame="odom")).resolution == 0.05


def test_without_a_static_map_the_mask_never_shrinks_and_stays_small(navigator):
    mask = navigator.keepout(snapshot(TABLE, mapped("bed", 400, -90, (2, 1.6, 0.6))))
    assert cost_at(mask, 400, -90) == cost_at(mask, 3, 2) == LETHAL
    assert max(mask.cost.shape) <= 2000
    assert navigator.keepout(snapshot()).cost.shape == mask.cost.shape


def test_the_mask_is_sent_only_when_it_changes_or_is_first_wanted(navigator):
    sent, wanted = [], set()
    sink = SimpleNamespace(wants=wanted.__contains__, send=lambda topic, _: sent.append(topic))
    outputs = Outputs(sink, OBJECT_CLASSES, ["points"], navigator)

    def masks_sent(*objects, robot=(0, 0, 0)):
        sent.clear()
        outputs.object_map(0, snapshot(*objects, robot=robot))
        return sent.count("keepout")

    def table_at(x):
        return mapped("table", x, 2, (1.4, 0.8, 0.75), id=1)

    assert masks_sent(TABLE) == 0
    wanted.add("keepout")
    assert [masks_sent(TABLE), masks_sent(TABLE, robot=(1, 1, 0))] == [1, 0]
    assert [masks_sent(table_at(x)) for x in (3.02, 3.04, 3.06)] == [0, 0, 1]
    navigator.configure(NavigationParameters(keepout_margins="0.4"))
    assert [masks_sent(table_at(3.06)), masks_sent(), masks_sent()] == [1, 1, 0]


def test_margins():
    assert margins_from("0.1, Other Furniture: 0.3", ["other_furniture"]) == {"": 0.1, "other_furniture": 0.3}
    with pytest.raises(InputError, match="'2'"):
        margins_from("0,2", [])
