"""Parametric furniture that stands on the floor: centred on x and y, facing -y."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .materials import Material, material
from .rng import Rng
from .shapes import Point, Shape

CASEWORK = "wood wood wood white white dark"
UPHOLSTERY = "fabric fabric fabric dark pattern"


def fronts(shape: Shape, dice: Rng, low: Point, high: Point, paint: Material, drawers: bool) -> None:
    """Doors or drawers with handles, on the face of a carcass from `low` to `high`."""
    (x0, y, z0), (x1, _, z1) = low, high
    xs = np.linspace(x0, x1, max(1, round((x1 - x0) / dice(0.35, 0.8 if drawers else 0.55))) + 1)
    zs = np.linspace(z0, z1, max(1, round((z1 - z0) / dice(0.17, 0.33))) + 1) if drawers else np.array([z0, z1])
    if not drawers and z0 < 0.3 and dice.chance(0.6):
        zs = np.array([z0, z1 - 0.17, z1])
    handle, gap, panelled = material(dice, "metal dark"), dice(0.004, 0.02), dice.chance(0.5)
    grip = dice(0.015, 0.07)
    shape.box((x0, y - 0.002, z0), (x1, y, z1), paint.shaded(dice(0.4, 1)))
    for left, right in zip(xs[:-1] + gap, xs[1:] - gap, strict=True):
        for bottom, top in zip(zs[:-1] + gap, zs[1:] - gap, strict=True):
            shape.box((left, y - 0.015, bottom), (right, y, top), paint.shaded(dice(0.94, 1.04)))
            if panelled and top - bottom > 0.2:
                shape.frame((left, y - 0.026, bottom), (right, y, top), 0.06, paint)
            x, z = (left + right) / 2, (bottom + top) / 2
            if top - bottom > 0.35:
                x, z = right - 0.06, float(np.clip(1.05, bottom + 0.08, top - 0.08))
            shape.box((x - grip, y - 0.045, z - 0.012), (x + grip, y, z + 0.012), handle)


def cabinet(dice: Rng, size: Point | None = None) -> Shape:
    width, depth, height = size or dice.pick([
        (dice(0.6, 1.8), dice(0.38, 0.55), dice(0.5, 1.3)), (dice(0.6, 1.8), dice(0.4, 0.62), dice(1.6, 2.2)),
        (dice(0.38, 0.9), dice(0.45, 0.65), dice(0.65, 1.5)),
    ])  # fmt: skip
    shape, paint, lift = Shape.of("cabinet"), material(dice, CASEWORK + " metal"), dice.pick([0, 0, dice(0.04, 0.2)])
    low, high = (-width / 2, -depth / 2, lift), (width / 2, depth / 2, height)
    shape.box(low, high, paint)
    shape.legs(width, depth, lift + 0.01, 0.05, paint)
    if dice.chance(0.9):
        fronts(shape, dice, low, high, paint, drawers=height < 1.5 and dice.chance(0.55))
    if dice.chance(0.5 if size is None else 0.25):
        shape.box((low[0] - 0.02, low[1] - 0.035, height), (high[0] + 0.02, high[1], height + 0.025), paint)
    return shape


def nightstand(dice: Rng) -> Shape:
    return cabinet(dice, (dice(0.38, 0.6), dice(0.35, 0.45), dice(0.45, 0.7)))


def _table(dice: Rng, label: str, width: float, depth: float, height: float) -> Shape:
    shape, paint, thick = Shape.of(label), material(dice, CASEWORK + " wood"), dice(0.02, 0.05)
    base = paint if dice.chance(0.6) else material(dice, "metal dark")
    if label == "table" and dice.chance(0.3):
        radius, oval = width / 2, dice.pick([1, depth / width]) if width < 1.3 else depth / width
        hem = dice(0.15, 0.35) if dice.chance(0.2) else thick
        shape.lathe((0, 0, height), [(0, 0), (radius, 0), (radius, -hem), (0, -thick)], paint, oval)
        if dice.chance(0.6):
            shape.lathe((0, 0, 0), [(radius * 0.5, 0), (dice(0.03, 0.1), 0.08), (0.05, height - thick)], base)
        else:
            shape.legs(width * 0.65, width * oval * 0.65, height - thick, dice(0.03, 0.06), base)
        return shape
    shape.box((-width / 2, -depth / 2, height - thick), (width / 2, depth / 2, height), paint)
    inset = dice(0, 0.08)
    x, y = width / 2 - inset, depth / 2 - inset
    shape.legs(2 * x, 2 * y, height - thick, dice(0.025, 0.08), base)
    if dice.chance(0.6):
        shape.box((-x, -y, height - dice(0.07, 0.14)), (x, y, height - thick), base)
    if height < 0.65 and dice.chance(0.4):
        shape.box((-x, -y, 0.12), (x, y, 0.14), paint)
    if label == "table" and dice.chance(0.12):
        hem, cloth = height - dice(0.15, 0.35), material(dice, "white pattern fabric")
        shape.box(
            (-width / 2 - 0.01, -depth / 2 - 0.01, hem), (width / 2 + 0.01, depth / 2 + 0.01, height + 0.01), cloth
        )
    return shape


def table(dice: Rng) -> Shape:
    return _table(dice, "table", dice(0.8, 2.3), dice(0.7, 1.1), dice(0.7, 0.78))


def coffee_table(dice: Rng) -> Shape:
    if dice.chance(0.35):
        return _table(dice, "table", dice(0.4, 0.65), dice(0.4, 0.6), dice(0.5, 0.68))
    return _table(dice, "table", dice(0.7, 1.3), dice(0.45, 0.8), dice(0.36, 0.5))


def desk(dice: Rng, longest: float = 2) -> Shape:
    width, depth, height = dice(longest - 1, longest), dice(0.55, 0.85), dice(0.71, 0.78)
    shape = _table(dice, "desk", width, depth, height)
    paint, x, y = shape.parts[0].material, width / 2, depth / 2
    for left in (-x, x - 0.42):
        if dice.chance(0.4):
            low, high = (left, -y + 0.03, dice(0, 0.3)), (left + 0.42, y, height - 0.03)
            shape.box(low, high, paint)
            fronts(shape, dice, low, high, paint, drawers=True)
    if dice.chance(0.5):
        shape.box((-x, y - 0.04, dice(0, 0.4)), (x, y - 0.02, height), paint)
        for side in (-x, x - 0.025):
            shape.box((side, -y, 0), (side + 0.025, y, height), paint)
    return shape


def chair(dice: Rng) -> Shape:
    shape, wood = Shape.of("chair"), material(dice, "wood wood dark metal white")
    seat = wood if dice.chance(0.45) else material(dice, "fabric dark bright")
    x, y, height, top, lean = dice(0.2, 0.26), dice(0.2, 0.25), dice(0.42, 0.49), dice(0.78, 1.08), dice(0.02, 0.12)
    bar = dice(0.02, 0.045)
    shape.legs(2 * x, 2 * y, height - 0.02, bar, wood)
    shape.cushion((-x, -y, height - dice(0.03, 0.09)), (x, y, height), seat, dice(0.1, 0.4))
    for post in np.linspace(-x, x - bar, dice.pick([2, 2, 3, 5, 6])):
        shape.box((post, y - bar, height), (post + bar, y, top - 0.02), wood, lean)
    start = dice.pick([height, top - 0.1, top - 0.25])
    offset = lean * (start - height) / (top - height)
    shape.cushion((-x, y - dice(0.04, 0.08) + offset, start), (x, y + offset, top), seat, dice(0.1, 0.5), lean - offset)
    if dice.chance(0.2):
        _armrests(shape, x, y, height, wood)
    return shape


def _armrests(shape: Shape, x: float, y: float, seat: float, paint: Material) -> None:
    for side in (-x - 0.04, x):
        shape.box((side, -y * 0.7, seat + 0.18), (side + 0.045, y, seat + 0.21), paint)
        shape.box((side, -y * 0.5, seat - 0.05), (side + 0.03, -y * 0.5 + 0.04, seat + 0.2), paint)


def office_chair(dice: Rng) -> Shape:
    shape, base, cloth = Shape.of("chair"), material(dice, "dark dark metal"), material(dice, "dark dark fabric bright")
    x, y, height = dice(0.22, 0.27), dice(0.21, 0.26), dice(0.44, 0.55)
    spoke = Shape.of("chair")
    spoke.box((0, -0.02, 0.02), (dice(0.27, 0.33), 0.02, 0.1), base)
    for index in range(5):
        shape.add(spoke, yaw=index * 2 * np.pi / 5, joined=True)
    shape.lathe((0, 0, 0), [(0.03, 0.05), (0.03, height)], base)
    shape.cushion((-x, -y, height - 0.09), (x, y, height), cloth, dice(0.3, 0.6))
    shape.box((-0.04, y, height - 0.08), (0.04, y + 0.03, height + 0.3), base, 0.04)
    back, top = x * dice(0.8, 1), height + dice(0.4, 0.72)
    shape.cushion(
        (-back, y - 0.06, height + dice(0, 0.17)), (back, y + 0.03, top), cloth, dice(0.3, 0.7), dice(0, 0.12)
    )
    if dice.chance(0.6):
        _armrests(shape, x, y, height, base)
    return shape


def _pillow(shape: Shape, dice: Rng, at: Point, width: float, height: float, lean: float) -> None:
    pillow = Shape.of("clutter")
    cloth = material(dice, "white fabric pattern")
    pillow.cushion((-width / 2, -0.09, 0), (width / 2, 0.09, height), cloth, dice(0.5, 0.8), lean)
    shape.add(pillow, at, dice.about(0.25), joined=True)


def _upholstered(dice: Rng, label: str, seats: int) -> Shape:
    shape, cloth, soft = Shape.of(label), material(dice, UPHOLSTERY), dice(0.15, 0.55)
    x, y, arm = seats * dice(0.52, 0.72) / 2, dice(0.4, 0.5), dice(0.1, 0.27)
    seat, top, lift = dice(0.4, 0.5), dice(0.72, 1), dice(0.01, 0.12)
    shape.legs(2 * x + arm, 1.8 * y, lift + 0.03, 0.05, material(dice, "wood dark"))
    shape.cushion((-x - arm, -y + 0.03, lift), (x + arm, y, seat - 0.12), cloth, 0.12)
    shape.cushion((-x - arm / 2, y - 0.22, lift), (x + arm / 2, y, top - dice(0, 0.12)), cloth, soft * 0.6, 0.04)
    arm_top = dice(0.55, 0.7)
    for side in (-x - arm, x):
        shape.cushion((side, -y, lift), (side + arm, y, arm_top), cloth, soft)
    edges = np.linspace(-x, x, seats + 1)
    for index, (left, right) in enumerate(pairwise(edges)):
        chaise = dice(0.5, 0.9) if index == 0 and seats > 2 and dice.chance(0.25) else 0
        shape.cushion((left, -y - chaise, lift if chaise else seat - 0.17), (right, y - 0.15, seat), cloth, soft)
        shape.cushion((left, y - 0.42, seat - 0.04), (right, y - 0.17, top + dice.about(0.015)), cloth, soft, 0.12)
    for _ in range(dice.count(0, seats)):
        _pillow(shape, dice, (dice(-x + 0.15, x - 0.15), y - 0.5, seat - 0.02), dice(0.35, 0.5), dice(0.3, 0.45), 0.15)
    return shape


def sofa(dice: Rng) -> Shape:
    return _upholstered(dice, "sofa", dice.pick([2, 2, 3, 3, 3, 4]))


def armchair(dice: Rng) -> Shape:
    return _upholstered(dice, "chair", 1)


def bed(dice: Rng) -> Shape:
    shape, wood = Shape.of("bed"), material(dice, CASEWORK + " fabric")
    x, y, height = dice.pick([0.48, 0.7, 0.76, 0.8, 0.95]), dice(0.95, 1.05), dice(0.4, 0.72)
    shape.legs(2 * x, 2 * y, 0.25, 0.06, wood)
    shape.box((-x, -y, dice(0, 0.2)), (x, y, height - 0.2), wood)
    shape.cushion((-x, -y, height - 0.25), (x, y, height - 0.02), material(dice, "white fabric"), 0.15)
    for end, top, likely in ((y, height + dice(0.25, 0.8), 0.75), (-y - 0.1, height + dice(-0.1, 0.25), 0.3)):
        if dice.chance(likely):
            shape.frame((-x - 0.03, end, 0), (x + 0.03, end + 0.05, top), 0.07, wood)
            slat = dice.pick([0.15, 0.15, 0.04])
            for left in np.arange(-x, x - slat, 0.15):
                shape.box((left, end + 0.01, 0.2), (left + slat, end + 0.04, top), wood)
    drop, rumple = dice(0.15, height - 0.05), dice(0.004, 0.04)
    u, v = np.meshgrid(np.linspace(-x - drop, x + drop, 26), np.linspace(-y - drop, y - dice(0, 0.6), 26))
    hang = np.hypot((np.abs(u) - x).clip(0), (-v - y).clip(0))
    waves = sum(np.sin(u * dice.about(7) + v * dice.about(7) + dice(0, 6)) for _ in range(5)) * rumple / 1.6
    bulge = np.tanh(hang * 10) * (0.06 + waves)
    z = (height + 0.02 + np.abs(waves) - hang).clip(0.02)
    duvet = np.dstack([u.clip(-x, x) + np.sign(u) * bulge, v.clip(-y) - (v < -y) * bulge, z])
    shape.sheet(duvet, material(dice, "white fabric pattern pattern"))
    for _ in range(dice.count(1, 5)):
        at = (dice(-x + 0.3, x - 0.3), y - dice(0.35, 0.55), height)
        _pillow(shape, dice, at, dice(0.45, 0.7), dice(0.15, 0.42), 0.28)
    return shape


def bookshelf(dice: Rng) -> Shape:
    shape, paint = Shape.of("bookshelf"), material(dice, CASEWORK)
    x, y, height = dice(0.3, 1.1), dice(0.13, 0.2), dice.pick([dice(0.8, 1.4), dice(1.7, 2.3), dice(1.7, 2.3)])
    for side in np.linspace(-x, x - 0.025, 2 + int(x / 0.5)):
        shape.box((side, -y, 0), (side + 0.025, y, height), paint)
    if dice.chance(0.8):
        shape.box((-x, y - 0.01, 0), (x, y, height), paint.shaded(0.7))
    boards, full = np.linspace(0.06, height, int(height / dice(0.28, 0.38)) + 1), dice(0.5, 1)
    for z in boards:
        shape.box((-x, -y, z - 0.025), (x, y, z), paint)
    for z in boards[:-1]:
        left = -x + 0.03
        while (right := left + dice(0.08, 0.3)) < x:
            if dice.chance(full):
                spines = material(dice, "art")._replace(grain_x=30, grain_y=30, grain_z=3, colorful=dice(0.05, 0.2))
                shape.box((left, -y + dice(0.01, 0.1), z), (right, y - 0.02, z + dice(0.14, 0.27)), spines)
            left = right
    return shape


def refrigerator(dice: Rng) -> Shape:
    shape, paint = Shape.of("refrigerator"), material(dice, "white white metal metal dark")
    x, y, height = dice(0.3, 0.46), dice(0.3, 0.38), dice(1.5, 1.85)
    shape.box((-x, -y + 0.06, 0.02), (x, y, height), paint if dice.chance(0.7) else material(dice, "dark"))
    split = dice.pick([0.7, 0.36]) * height
    doors = [(-x, x, 0.08, split - 0.008), (-x, x, split + 0.008, height)]
    if dice.chance(0.3):
        doors = [(-x, -0.06, 0.08, height), (-0.045, x, 0.08, height)]
    for left, right, bottom, top in doors:
        shape.cushion((left, -y, bottom), (right, -y + 0.07, top), paint, 0.06)
        grip = right - 0.07 if right < 0 else left + 0.04
        shape.box(
            (grip, -y - 0.05, max(bottom + 0.05, 0.6)), (grip + 0.03, -y, min(top - 0.05, 1.5)), paint.shaded(0.8)
        )
    for _ in range(dice.pick([0, 3, 10])):
        left, bottom = dice(-x, x - 0.2), dice(0.9, height - 0.25)
        note = material(dice, "art white")
        shape.box((left, -y - 0.004, bottom), (left + dice(0.05, 0.2), -y + 0.01, bottom + dice(0.05, 0.24)), note)
    return shape


def toilet(dice: Rng) -> Shape:
    shape, china = Shape.of("toilet"), material(dice, "white")
    radius, seat, oval = dice(0.17, 0.2), dice(0.38, 0.45), dice(1.15, 1.4)
    bowl = [(0.12, 0), (0.11, 0.16), (radius, seat - 0.07), (radius, seat)]
    lid_up = dice.chance(0.35)
    bowl += (
        [(radius - 0.06, seat), (0.05, 0.2), (0, 0.2)] if lid_up else [(radius - 0.02, seat + 0.02), (0, seat + 0.03)]
    )
    shape.lathe((0, -0.12, 0), bowl, china, oval, dice(0, 0.2))
    shape.box((-0.1, -0.05, 0), (0.1, 0.3, seat - 0.02), china)
    if lid_up:
        shape.cushion((-radius, 0.09, seat), (radius, 0.13, seat + 0.43), china, 0.8, 0.03)
    if dice.chance(0.85):
        tank = dice(0.19, 0.26)
        shape.cushion((-tank, 0.14, seat - 0.03), (tank, 0.35, dice(0.7, 0.83)), china, 0.18)
    return shape


def sink(dice: Rng) -> Shape:
    shape, china, radius, top = Shape.of("sink"), material(dice, "white"), dice(0.24, 0.34), dice(0.8, 0.9)
    basin = [(0.08, -0.22), (radius, -0.07), (radius, 0), (radius - 0.06, 0), (radius - 0.13, -0.12), (0, -0.14)]
    shape.lathe((0, 0, top), basin, china, dice(0.7, 0.9), dice(0.1, 0.7))
    shape.box((-0.02, 0.06, top), (0.02, 0.18, top + 0.1), material(dice, "metal"))
    if dice.chance(0.7):
        shape.lathe((0, 0.05, 0), [(0.12, 0), (0.08, 0.2), (0.09, top - 0.18)], china)
    return shape


def bathtub(dice: Rng, length: float | None = None) -> Shape:
    shape, china = Shape.of("bathtub"), material(dice, "white")
    x, y, height = (length or dice(1.5, 1.8)) / 2, dice(0.36, 0.42), dice(0.36, 0.58)
    u, v = np.meshgrid(np.linspace(-1, 1, 30), np.linspace(-1, 1, 20))
    inside = 1 - ((u / 0.92) ** 6 + (v / 0.8) ** 4)
    shape.sheet(np.dstack([u * x, v * y, height - (height - 0.06) * np.sqrt(inside.clip(0))]), china)
    shape.box((-x, -y, 0), (x, -y + 0.02, height), china)
    for side in (-x, x - 0.02):
        shape.box((side, -y, 0), (side + 0.02, y, height), china)
    return shape


def waste_bin(dice: Rng) -> Shape:
    shape, radius, height = Shape.of("other_furniture"), dice(0.11, 0.22), dice(0.28, 0.75)
    profile = [(radius * 0.8, 0), (radius, height), (radius - 0.01, height), (0, dice.pick([0.05, height + 0.03]))]
    shape.lathe((0, 0, 0), profile, material(dice, "dark white metal bright"), dice(0.7, 1), dice.pick([0, 0.6]))
    return shape


def ottoman(dice: Rng) -> Shape:
    shape, x, y = Shape.of("other_furniture"), dice(0.2, 0.55), dice(0.2, 0.35)
    shape.cushion((-x, -y, 0.02), (x, y, dice(0.36, 0.48)), material(dice, UPHOLSTERY), dice(0.15, 0.4))
    return shape


BUILDERS: dict[str, Callable[[Rng], Shape]] = {
    "cabinet": cabinet, "nightstand": nightstand, "table": table, "coffee_table": coffee_table, "desk": desk,
    "chair": chair, "office_chair": office_chair, "armchair": armchair, "sofa": sofa, "bed": bed,
    "bookshelf": bookshelf, "refrigerator": refrigerator, "toilet": toilet, "sink": sink, "bathtub": bathtub,
    "bin": waste_bin, "other_furniture": ottoman,
}  # fmt: skip
