"""Parametric furniture that stands on the floor: centered on x and y, facing -y."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .materials import Material, material
from .rng import Rng
from .shapes import Point, Shape

CASEWORK = "wood wood wood white white dark"
UPHOLSTERY = "fabric fabric fabric dark pattern"


def fronts(shape: Shape, rng: Rng, low: Point, high: Point, paint: Material, drawers: bool) -> None:
    """Doors or drawers with handles, on the face of a carcass from `low` to `high`."""
    (x0, y, z0), (x1, _, z1) = low, high
    xs = np.linspace(x0, x1, max(1, round((x1 - x0) / rng(0.35, 0.8 if drawers else 0.55))) + 1)
    zs = np.linspace(z0, z1, max(1, round((z1 - z0) / rng(0.17, 0.33))) + 1) if drawers else np.array([z0, z1])
    if not drawers and z0 < 0.3 and rng.chance(0.6):
        zs = np.array([z0, z1 - 0.17, z1])
    handle = material(rng, "metal dark")
    gap = rng(0.004, 0.02)
    panelled = rng.chance(0.5)
    grip = rng(0.015, 0.07)
    shape.box((x0, y - 0.002, z0), (x1, y, z1), paint.shaded(rng(0.4, 1)))
    for left, right in zip(xs[:-1] + gap, xs[1:] - gap, strict=True):
        for bottom, top in zip(zs[:-1] + gap, zs[1:] - gap, strict=True):
            shape.box((left, y - 0.015, bottom), (right, y, top), paint.shaded(rng(0.94, 1.04)))
            if panelled and top - bottom > 0.2:
                shape.frame((left, y - 0.026, bottom), (right, y, top), 0.06, paint)
            x, z = (left + right) / 2, (bottom + top) / 2
            if top - bottom > 0.35:
                x, z = right - 0.06, float(np.clip(1.05, bottom + 0.08, top - 0.08))
            shape.box((x - grip, y - 0.045, z - 0.012), (x + grip, y, z + 0.012), handle)


def cabinet(rng: Rng, size: Point | None = None) -> Shape:
    width, depth, height = size or rng.pick([
        (rng(0.6, 1.8), rng(0.38, 0.55), rng(0.5, 1.3)), (rng(0.6, 1.8), rng(0.4, 0.62), rng(1.6, 2.2)),
        (rng(0.38, 0.9), rng(0.45, 0.65), rng(0.65, 1.5)),
    ])  # fmt: skip
    shape = Shape.of("cabinet")
    paint = material(rng, CASEWORK + " metal")
    lift = rng.pick([0, 0, rng(0.04, 0.2)])
    low, high = (-width / 2, -depth / 2, lift), (width / 2, depth / 2, height)
    shape.box(low, high, paint)
    shape.legs(width, depth, lift + 0.01, 0.05, paint)
    if rng.chance(0.9):
        fronts(shape, rng, low, high, paint, drawers=height < 1.5 and rng.chance(0.55))
    if rng.chance(0.5 if size is None else 0.25):
        shape.box((low[0] - 0.02, low[1] - 0.035, height), (high[0] + 0.02, high[1], height + 0.025), paint)
    return shape


def nightstand(rng: Rng) -> Shape:
    return cabinet(rng, (rng(0.38, 0.6), rng(0.35, 0.45), rng(0.45, 0.7)))


def _table(rng: Rng, label: str, width: float, depth: float, height: float) -> Shape:
    shape = Shape.of(label)
    paint = material(rng, CASEWORK + " wood")
    thick = rng(0.02, 0.05)
    base = paint if rng.chance(0.6) else material(rng, "metal dark")
    if label == "table" and rng.chance(0.3):
        radius = width / 2
        oval = rng.pick([1, depth / width]) if width < 1.3 else depth / width
        hem = rng(0.15, 0.35) if rng.chance(0.2) else thick
        shape.lathe((0, 0, height), [(0, 0), (radius, 0), (radius, -hem), (0, -thick)], paint, oval)
        if rng.chance(0.6):
            shape.lathe((0, 0, 0), [(radius * 0.5, 0), (rng(0.03, 0.1), 0.08), (0.05, height - thick)], base)
        else:
            shape.legs(width * 0.65, width * oval * 0.65, height - thick, rng(0.03, 0.06), base)
        return shape
    shape.box((-width / 2, -depth / 2, height - thick), (width / 2, depth / 2, height), paint)
    inset = rng(0, 0.08)
    x, y = width / 2 - inset, depth / 2 - inset
    shape.legs(2 * x, 2 * y, height - thick, rng(0.025, 0.08), base)
    if rng.chance(0.6):
        shape.box((-x, -y, height - rng(0.07, 0.14)), (x, y, height - thick), base)
    if height < 0.65 and rng.chance(0.4):
        shape.box((-x, -y, 0.12), (x, y, 0.14), paint)
    if label == "table" and rng.chance(0.12):
        hem = height - rng(0.15, 0.35)
        cloth = material(rng, "white pattern fabric")
        shape.box(
            (-width / 2 - 0.01, -depth / 2 - 0.01, hem), (width / 2 + 0.01, depth / 2 + 0.01, height + 0.01), cloth
        )
    return shape


def table(rng: Rng) -> Shape:
    return _table(rng, "table", rng(0.8, 2.3), rng(0.7, 1.1), rng(0.7, 0.78))


def coffee_table(rng: Rng) -> Shape:
    if rng.chance(0.35):
        return _table(rng, "table", rng(0.4, 0.65), rng(0.4, 0.6), rng(0.5, 0.68))
    return _table(rng, "table", rng(0.7, 1.3), rng(0.45, 0.8), rng(0.36, 0.5))


def desk(rng: Rng, longest: float = 2) -> Shape:
    width, depth, height = rng(longest - 1, longest), rng(0.55, 0.85), rng(0.71, 0.78)
    shape = _table(rng, "desk", width, depth, height)
    paint = shape.parts[0].material
    x = width / 2
    y = depth / 2
    for left in (-x, x - 0.42):
        if rng.chance(0.4):
            low, high = (left, -y + 0.03, rng(0, 0.3)), (left + 0.42, y, height - 0.03)
            shape.box(low, high, paint)
            fronts(shape, rng, low, high, paint, drawers=True)
    if rng.chance(0.5):
        shape.box((-x, y - 0.04, rng(0, 0.4)), (x, y - 0.02, height), paint)
        for side in (-x, x - 0.025):
            shape.box((side, -y, 0), (side + 0.025, y, height), paint)
    return shape


def chair(rng: Rng) -> Shape:
    shape = Shape.of("chair")
    wood = material(rng, "wood wood dark metal white")
    seat = wood if rng.chance(0.45) else material(rng, "fabric dark bright")
    x = rng(0.2, 0.26)
    y = rng(0.2, 0.25)
    height = rng(0.42, 0.49)
    top = rng(0.78, 1.08)
    lean = rng(0.02, 0.12)
    bar = rng(0.02, 0.045)
    shape.legs(2 * x, 2 * y, height - 0.02, bar, wood)
    shape.cushion((-x, -y, height - rng(0.03, 0.09)), (x, y, height), seat, rng(0.1, 0.4))
    for post in np.linspace(-x, x - bar, rng.pick([2, 2, 3, 5, 6])):
        shape.box((post, y - bar, height), (post + bar, y, top - 0.02), wood, lean)
    start = rng.pick([height, top - 0.1, top - 0.25])
    offset = lean * (start - height) / (top - height)
    shape.cushion((-x, y - rng(0.04, 0.08) + offset, start), (x, y + offset, top), seat, rng(0.1, 0.5), lean - offset)
    if rng.chance(0.2):
        _armrests(shape, x, y, height, wood)
    return shape


def _armrests(shape: Shape, x: float, y: float, seat: float, paint: Material) -> None:
    for side in (-x - 0.04, x):
        shape.box((side, -y * 0.7, seat + 0.18), (side + 0.045, y, seat + 0.21), paint)
        shape.box((side, -y * 0.5, seat - 0.05), (side + 0.03, -y * 0.5 + 0.04, seat + 0.2), paint)


def office_chair(rng: Rng) -> Shape:
    shape = Shape.of("chair")
    base = material(rng, "dark dark metal")
    cloth = material(rng, "dark dark fabric bright")
    x, y, height = rng(0.22, 0.27), rng(0.21, 0.26), rng(0.44, 0.55)
    spoke = Shape.of("chair")
    spoke.box((0, -0.02, 0.02), (rng(0.27, 0.33), 0.02, 0.1), base)
    for index in range(5):
        shape.add(spoke, yaw=index * 2 * np.pi / 5, joined=True)
    shape.lathe((0, 0, 0), [(0.03, 0.05), (0.03, height)], base)
    shape.cushion((-x, -y, height - 0.09), (x, y, height), cloth, rng(0.3, 0.6))
    shape.box((-0.04, y, height - 0.08), (0.04, y + 0.03, height + 0.3), base, 0.04)
    back = x * rng(0.8, 1)
    top = height + rng(0.4, 0.72)
    shape.cushion((-back, y - 0.06, height + rng(0, 0.17)), (back, y + 0.03, top), cloth, rng(0.3, 0.7), rng(0, 0.12))
    if rng.chance(0.6):
        _armrests(shape, x, y, height, base)
    return shape


def _pillow(shape: Shape, rng: Rng, at: Point, width: float, height: float, lean: float) -> None:
    pillow = Shape.of("clutter")
    cloth = material(rng, "white fabric pattern")
    pillow.cushion((-width / 2, -0.09, 0), (width / 2, 0.09, height), cloth, rng(0.5, 0.8), lean)
    shape.add(pillow, at, rng.about(0.25), joined=True)


def _upholstered(rng: Rng, label: str, seats: int) -> Shape:
    shape = Shape.of(label)
    cloth = material(rng, UPHOLSTERY)
    soft = rng(0.15, 0.55)
    x = seats * rng(0.52, 0.72) / 2
    y = rng(0.4, 0.5)
    arm = rng(0.1, 0.27)
    seat = rng(0.4, 0.5)
    top = rng(0.72, 1)
    lift = rng(0.01, 0.12)
    shape.legs(2 * x + arm, 1.8 * y, lift + 0.03, 0.05, material(rng, "wood dark"))
    shape.cushion((-x - arm, -y + 0.03, lift), (x + arm, y, seat - 0.12), cloth, 0.12)
    shape.cushion((-x - arm / 2, y - 0.22, lift), (x + arm / 2, y, top - rng(0, 0.12)), cloth, soft * 0.6, 0.04)
    arm_top = rng(0.55, 0.7)
    for side in (-x - arm, x):
        shape.cushion((side, -y, lift), (side + arm, y, arm_top), cloth, soft)
    edges = np.linspace(-x, x, seats + 1)
    for index, (left, right) in enumerate(pairwise(edges)):
        chaise = rng(0.5, 0.9) if index == 0 and seats > 2 and rng.chance(0.25) else 0
        shape.cushion((left, -y - chaise, lift if chaise else seat - 0.17), (right, y - 0.15, seat), cloth, soft)
        shape.cushion((left, y - 0.42, seat - 0.04), (right, y - 0.17, top + rng.about(0.015)), cloth, soft, 0.12)
    for _ in range(rng.count(0, seats)):
        _pillow(shape, rng, (rng(-x + 0.15, x - 0.15), y - 0.5, seat - 0.02), rng(0.35, 0.5), rng(0.3, 0.45), 0.15)
    return shape


def sofa(rng: Rng) -> Shape:
    return _upholstered(rng, "sofa", rng.pick([2, 2, 3, 3, 3, 4]))


def armchair(rng: Rng) -> Shape:
    return _upholstered(rng, "chair", 1)


def bed(rng: Rng) -> Shape:
    shape = Shape.of("bed")
    wood = material(rng, CASEWORK + " fabric")
    x = rng.pick([0.48, 0.7, 0.76, 0.8, 0.95])
    y = rng(0.95, 1.05)
    height = rng(0.4, 0.72)
    shape.legs(2 * x, 2 * y, 0.25, 0.06, wood)
    shape.box((-x, -y, rng(0, 0.2)), (x, y, height - 0.2), wood)
    shape.cushion((-x, -y, height - 0.25), (x, y, height - 0.02), material(rng, "white fabric"), 0.15)
    for end, top, likely in ((y, height + rng(0.25, 0.8), 0.75), (-y - 0.1, height + rng(-0.1, 0.25), 0.3)):
        if rng.chance(likely):
            shape.frame((-x - 0.03, end, 0), (x + 0.03, end + 0.05, top), 0.07, wood)
            slat = rng.pick([0.15, 0.15, 0.04])
            for left in np.arange(-x, x - slat, 0.15):
                shape.box((left, end + 0.01, 0.2), (left + slat, end + 0.04, top), wood)
    drop = rng(0.15, height - 0.05)
    rumple = rng(0.004, 0.04)
    u, v = np.meshgrid(np.linspace(-x - drop, x + drop, 26), np.linspace(-y - drop, y - rng(0, 0.6), 26))
    hang = np.hypot((np.abs(u) - x).clip(0), (-v - y).clip(0))
    waves = sum(np.sin(u * rng.about(7) + v * rng.about(7) + rng(0, 6)) for _ in range(5)) * rumple / 1.6
    bulge = np.tanh(hang * 10) * (0.06 + waves)
    z = (height + 0.02 + np.abs(waves) - hang).clip(0.02)
    duvet = np.dstack([u.clip(-x, x) + np.sign(u) * bulge, v.clip(-y) - (v < -y) * bulge, z])
    shape.sheet(duvet, material(rng, "white fabric pattern pattern"))
    for _ in range(rng.count(1, 5)):
        at = (rng(-x + 0.3, x - 0.3), y - rng(0.35, 0.55), height)
        _pillow(shape, rng, at, rng(0.45, 0.7), rng(0.15, 0.42), 0.28)
    return shape


def bookshelf(rng: Rng) -> Shape:
    shape = Shape.of("bookshelf")
    paint = material(rng, CASEWORK)
    x = rng(0.3, 1.1)
    y = rng(0.13, 0.2)
    height = rng.pick([rng(0.8, 1.4), rng(1.7, 2.3), rng(1.7, 2.3)])
    for side in np.linspace(-x, x - 0.025, 2 + int(x / 0.5)):
        shape.box((side, -y, 0), (side + 0.025, y, height), paint)
    if rng.chance(0.8):
        shape.box((-x, y - 0.01, 0), (x, y, height), paint.shaded(0.7))
    boards = np.linspace(0.06, height, int(height / rng(0.28, 0.38)) + 1)
    full = rng(0.5, 1)
    for z in boards:
        shape.box((-x, -y, z - 0.025), (x, y, z), paint)
    for z in boards[:-1]:
        left = -x + 0.03
        while (right := left + rng(0.08, 0.3)) < x:
            if rng.chance(full):
                spines = material(rng, "art")._replace(grain_x=30, grain_y=30, grain_z=3, colorful=rng(0.05, 0.2))
                shape.box((left, -y + rng(0.01, 0.1), z), (right, y - 0.02, z + rng(0.14, 0.27)), spines)
            left = right
    return shape


def refrigerator(rng: Rng) -> Shape:
    shape = Shape.of("refrigerator")
    paint = material(rng, "white white metal metal dark")
    x, y, height = rng(0.3, 0.46), rng(0.3, 0.38), rng(1.5, 1.85)
    shape.box((-x, -y + 0.06, 0.02), (x, y, height), paint if rng.chance(0.7) else material(rng, "dark"))
    split = rng.pick([0.7, 0.36]) * height
    doors = [(-x, x, 0.08, split - 0.008), (-x, x, split + 0.008, height)]
    if rng.chance(0.3):
        doors = [(-x, -0.06, 0.08, height), (-0.045, x, 0.08, height)]
    for left, right, bottom, top in doors:
        shape.cushion((left, -y, bottom), (right, -y + 0.07, top), paint, 0.06)
        grip = right - 0.07 if right < 0 else left + 0.04
        shape.box(
            (grip, -y - 0.05, max(bottom + 0.05, 0.6)), (grip + 0.03, -y, min(top - 0.05, 1.5)), paint.shaded(0.8)
        )
    for _ in range(rng.pick([0, 3, 10])):
        left = rng(-x, x - 0.2)
        bottom = rng(0.9, height - 0.25)
        note = material(rng, "art white")
        shape.box((left, -y - 0.004, bottom), (left + rng(0.05, 0.2), -y + 0.01, bottom + rng(0.05, 0.24)), note)
    return shape


def toilet(rng: Rng) -> Shape:
    shape = Shape.of("toilet")
    china = material(rng, "white")
    radius = rng(0.17, 0.2)
    seat = rng(0.38, 0.45)
    oval = rng(1.15, 1.4)
    bowl = [(0.12, 0), (0.11, 0.16), (radius, seat - 0.07), (radius, seat)]
    lid_up = rng.chance(0.35)
    bowl += (
        [(radius - 0.06, seat), (0.05, 0.2), (0, 0.2)] if lid_up else [(radius - 0.02, seat + 0.02), (0, seat + 0.03)]
    )
    shape.lathe((0, -0.12, 0), bowl, china, oval, rng(0, 0.2))
    shape.box((-0.1, -0.05, 0), (0.1, 0.3, seat - 0.02), china)
    if lid_up:
        shape.cushion((-radius, 0.09, seat), (radius, 0.13, seat + 0.43), china, 0.8, 0.03)
    if rng.chance(0.85):
        tank = rng(0.19, 0.26)
        shape.cushion((-tank, 0.14, seat - 0.03), (tank, 0.35, rng(0.7, 0.83)), china, 0.18)
    return shape


def sink(rng: Rng) -> Shape:
    shape = Shape.of("sink")
    china = material(rng, "white")
    radius = rng(0.24, 0.34)
    top = rng(0.8, 0.9)
    basin = [(0.08, -0.22), (radius, -0.07), (radius, 0), (radius - 0.06, 0), (radius - 0.13, -0.12), (0, -0.14)]
    shape.lathe((0, 0, top), basin, china, rng(0.7, 0.9), rng(0.1, 0.7))
    shape.box((-0.02, 0.06, top), (0.02, 0.18, top + 0.1), material(rng, "metal"))
    if rng.chance(0.7):
        shape.lathe((0, 0.05, 0), [(0.12, 0), (0.08, 0.2), (0.09, top - 0.18)], china)
    return shape


def bathtub(rng: Rng, length: float | None = None) -> Shape:
    shape = Shape.of("bathtub")
    china = material(rng, "white")
    x = (length or rng(1.5, 1.8)) / 2
    y = rng(0.36, 0.42)
    height = rng(0.36, 0.58)
    u, v = np.meshgrid(np.linspace(-1, 1, 30), np.linspace(-1, 1, 20))
    inside = 1 - ((u / 0.92) ** 6 + (v / 0.8) ** 4)
    shape.sheet(np.dstack([u * x, v * y, height - (height - 0.06) * np.sqrt(inside.clip(0))]), china)
    shape.box((-x, -y, 0), (x, -y + 0.02, height), china)
    for side in (-x, x - 0.02):
        shape.box((side, -y, 0), (side + 0.02, y, height), china)
    return shape


def waste_bin(rng: Rng) -> Shape:
    shape = Shape.of("other_furniture")
    radius = rng(0.11, 0.22)
    height = rng(0.28, 0.75)
    profile = [(radius * 0.8, 0), (radius, height), (radius - 0.01, height), (0, rng.pick([0.05, height + 0.03]))]
    shape.lathe((0, 0, 0), profile, material(rng, "dark white metal bright"), rng(0.7, 1), rng.pick([0, 0.6]))
    return shape


def ottoman(rng: Rng) -> Shape:
    shape = Shape.of("other_furniture")
    x = rng(0.2, 0.55)
    y = rng(0.2, 0.35)
    shape.cushion((-x, -y, 0.02), (x, y, rng(0.36, 0.48)), material(rng, UPHOLSTERY), rng(0.15, 0.4))
    return shape


BUILDERS: dict[str, Callable[[Rng], Shape]] = {
    "cabinet": cabinet, "nightstand": nightstand, "table": table, "coffee_table": coffee_table, "desk": desk,
    "chair": chair, "office_chair": office_chair, "armchair": armchair, "sofa": sofa, "bed": bed,
    "bookshelf": bookshelf, "refrigerator": refrigerator, "toilet": toilet, "sink": sink, "bathtub": bathtub,
    "bin": waste_bin, "other_furniture": ottoman,
}  # fmt: skip
