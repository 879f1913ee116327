"""What is built into a wall or hangs on it. The wall's face is y = 0, the room is at y < 0, and x starts at 0."""

from itertools import pairwise

import numpy as np

from . import clutter
from .furniture import CASEWORK, fronts
from .materials import Material, material
from .rng import Rng
from .shapes import Shape

WALL_THICKNESS = 0.14


def door(rng: Rng, width: float, height: float, ajar: bool) -> Shape:
    shape = Shape.of("door")
    paint = material(rng, "white white white wood wood paint")
    trim = paint if rng.chance(0.6) else material(rng, "white wood metal")
    bar = rng(0.04, 0.1)
    has_leaf = rng.chance(0.88)
    if not has_leaf:
        shape.start("wall")
    shape.frame((-bar, -0.02, -bar - 0.02), (width + bar, WALL_THICKNESS + 0.02, height + bar), bar + 0.01, trim)
    if not has_leaf:
        return shape
    leaf = Shape.of("door")
    leaf.box((0.012, 0, 0.015), (width - 0.012, 0.035, height - 0.012), paint)
    if rng.chance(0.5):
        rows = np.linspace(0.1, height - 0.1, rng.count(3, 4))
        for left in (0.1, width / 2 + 0.03):
            for bottom, top in zip(rows[:-1] + 0.05, rows[1:] - 0.05, strict=True):
                leaf.frame((left, -0.004, bottom), (left + width / 2 - 0.13, 0.04, top), 0.025, paint.shaded(0.8))
    elif rng.chance(0.2):
        leaf.box((rng(0.15, 0.5), -0.003, rng(0.3, 1.3)), (width - 0.15, 0.04, 1.85), material(rng, "daylight dark"))
    leaf.box((width - rng(0.11, 0.18), -0.06, 0.95), (width - 0.05, 0.095, 1.0), material(rng, "metal dark"))
    swing = -rng(0.3, 1.9) * rng.pick([1, 1, -0.8]) if ajar else 0
    shape.add(leaf, (0, 0 if ajar else rng.pick([0, rng(0, 0.1)]), 0), swing, joined=True)
    return shape


def drape(shape: Shape, rng: Rng, x: tuple[float, float], y: float, z: tuple[float, float], cloth: Material) -> None:
    """Cloth that hangs in folds."""
    u, v = np.meshgrid(np.linspace(*x, int((x[1] - x[0]) * 40) + 4), np.linspace(*z, 4))
    folds = np.sin(u * rng(18, 50) + 2 * np.sin(u * rng(3, 9) + v * rng(0, 1))) * rng(0.012, 0.05)
    shape.sheet(np.dstack([u, y + folds * (1.2 - 0.3 * (v - z[0])), v]), cloth)


def window(rng: Rng, width: float, sill: float, top: float) -> Shape:
    shape = Shape.of("window")
    trim = material(rng, "white white white wood dark")
    y = rng(0.03, WALL_THICKNESS)
    if rng.chance(0.6):
        shape.frame((-0.07, -0.02, sill - 0.07), (width + 0.07, y, top + 0.07), 0.075, trim)
    shape.box((-0.03, -rng(0, 0.08), sill - 0.03), (width + 0.03, y, sill + 0.005), trim)
    xs = np.linspace(0, width, max(1, round(width / rng(0.4, 1))) + 1)
    zs = np.linspace(sill, top, rng.count(2, 3))
    for left, right in pairwise(xs):
        for bottom, upper in pairwise(zs):
            shape.frame((left, y - 0.03, bottom), (right, y + 0.02, upper), 0.035, trim)
    glass = material(rng, "daylight daylight daylight dark")._replace(dropout=rng.pick([0, 0.4, 0.9, 1]))
    shape.box((0, y, sill), (width, y + 0.01, top), glass)
    if rng.chance(0.3):
        slats = material(rng, "white")._replace(contrast=0.15, grain_x=0.3, grain_y=0.3, grain_z=30, glow=rng(0, 0.8))
        shape.box((0, y - 0.06, rng.pick([sill, rng(sill, top)])), (width, y - 0.04, top), slats)
    if rng.chance(0.5):
        cloth = material(rng, "fabric fabric white pattern")._replace(glow=rng(0, 0.4))
        hang = (rng.pick([0.03, 0.03, max(sill - 0.15, 0.03)]), top + rng(0.05, 0.2))
        open_to = rng(0.1, width * 0.4)
        spans = [(-0.2, width + 0.2)] if rng.chance(0.4) else [(-0.25, open_to), (width - open_to, width + 0.25)]
        for span in spans:
            shape.start("curtain")
            drape(shape, rng, span, -0.12, hang, cloth)
    return shape


def picture(rng: Rng, width: float) -> Shape:
    shape = Shape.of("picture")
    height = float(np.clip(width * rng(0.6, 1.4), 0.2, 1))
    thick = rng(0.006, 0.045)
    bottom = rng(1.35, 1.75) - height / 2
    border = rng.pick([0, rng(0.03, 0.1)]) * min(1, 2 * width)
    shape.box((0, -thick, bottom), (width, 0, bottom + height), material(rng, "white"))
    art = material(rng, "art")
    shape.box((border, -thick - 0.002, bottom + border), (width - border, 0, bottom + height - border), art)
    if rng.chance(0.75):
        wood = material(rng, "dark dark wood white")
        shape.frame((0, -thick - 0.008, bottom), (width, 0, bottom + height), rng(0.015, 0.05), wood)
    return shape


def hanging(rng: Rng, width: float) -> Shape:
    """Clutter on a wall: a screen, a whiteboard, a mirror, towels or coats, or a board with things on it."""
    shape = Shape.of("clutter")
    bottom = rng(0.85, 1.3)
    kind = rng.pick(["panel", "panel", "cloth", "board"])
    if kind == "panel":
        low, high = (0, -rng(0.02, 0.1), bottom), (width, 0, bottom + rng(0.5, 0.9))
        shape.box(low, high, material(rng, "dark dark white metal"))
        shape.frame((0, low[1] - 0.005, bottom), high, 0.02, material(rng, "dark metal"))
    elif kind == "cloth":
        for left in np.arange(0, width - 0.25, 0.35):
            cloth = material(rng, "fabric white bright dark")
            shape.cushion((left, -rng(0.06, 0.2), bottom - 0.2), (left + 0.33, 0, bottom + rng(0.3, 0.6)), cloth)
    else:
        shape.box((0, -0.22, bottom + 0.3), (width, 0, bottom + 0.33), material(rng, CASEWORK))
        for left in np.arange(0.15, width - 0.1, 0.25):
            shape.add(clutter.oddment(rng), (left, -0.1, bottom + 0.33))
    return shape


def worktop(rng: Rng, length: float, depth: float, paint: Material, top: Material, basin: str | None) -> Shape:
    """Base cabinets under a counter, with a sunken basin of the material `basin`, if any."""
    shape = Shape.of("cabinet")
    height = rng(0.82, 0.93)
    under = height - 0.04
    shape.box((0, -depth + 0.1, 0), (length, 0, 0.1), paint.shaded(0.6))
    shape.box((0, -depth + 0.04, 0.1), (length, 0, height - 0.22), paint)
    for low, high in (((0, -depth + 0.04), (length, -depth + 0.06)), ((0, -0.02), (length, 0)),
                      ((0, -depth + 0.04), (0.02, 0)), ((length - 0.02, -depth + 0.04), (length, 0))):  # fmt: skip
        shape.box((*low, 0.1), (*high, under), paint)
    fronts(shape, rng, (0, -depth + 0.04, 0.1), (length, 0, under), paint, drawers=rng.chance(0.15))
    shape.start("counter")
    if rng.chance(0.55):
        shape.box((0, -0.025, height), (length, 0, height + 0.1), top)
    if basin is None:
        shape.box((0, -depth, under), (length, 0, height), top)
        return shape
    x = min(rng(0.22, 0.3 if basin == "white" else 0.42), length / 2 - 0.04)
    y = (depth - 0.18) / 2
    middle = rng(x + 0.04, length - x - 0.04)
    square = rng.pick([0.1, 0.6]) if basin == "white" else 0.75
    center = (middle, -depth / 2 - 0.02, height)
    shape.box((0, -depth, under), (middle - x, 0, height), top)
    shape.box((middle + x, -depth, under), (length, 0, height), top)
    shape.box((0, -depth, under), (length, center[1] - y, height), top)
    shape.box((0, center[1] + y, under), (length, 0, height), top)
    shape.lathe(center, [(x * 0.99, -0.002), (x * 1.12, -0.002)], top, y / x, square)
    shape.box((middle - x, center[1] - y, height - 0.21), (middle + x, center[1] + y, height - 0.2), top)
    for side in (-1, 1):  # fills the corners of the cut-out around a round basin
        for end in (-1, 1):
            corners = np.array([[side * x, end * y, 0], [side * x * 0.4, end * y, 0], [side * x, end * y * 0.4, 0]])
            shape.mesh(corners + center, np.array([[0, 1, 2]]), top)
    shape.start("sink")
    bowl = [(x + 0.02, 0.005), (x - 0.02, 0.005), (x * rng(0.6, 0.9), -rng(0.11, 0.18)), (0, -0.18)]
    shape.lathe(center, bowl, material(rng, basin), y / x, square)
    shape.start("clutter")
    tap = material(rng, "metal")
    spout = height + rng(0.08, 0.3)
    shape.box((middle - 0.015, -0.09, height), (middle + 0.015, -0.06, spout), tap)
    shape.box((middle - 0.015, -0.22, spout - 0.03), (middle + 0.015, -0.06, spout), tap)
    return shape


def wall_cabinets(rng: Rng, length: float, paint: Material, bottom: float, top: float) -> Shape:
    shape = Shape.of("cabinet")
    low = (0, -rng(0.3, 0.36), bottom)
    shape.box(low, (length, 0, top), paint)
    fronts(shape, rng, low, (length, 0, top), paint, drawers=False)
    return shape


def kitchen_run(rng: Rng, length: float, paint: Material, top: Material, cooker: bool) -> Shape:
    """Worktops and wall cabinets, with either a cooker or a sink."""
    shape = Shape.of("cabinet")
    depth = rng(0.6, 0.66)
    bottom = rng(1.32, 1.48)
    upper = rng(2.05, 2.35)
    has_uppers = rng.chance(0.88)
    spans = [(0.0, length)]
    if cooker and length > 1.7:
        at = rng(0.8, length - 0.8)
        spans = [(0, at - 0.38), (at + 0.38, length)]
        shape.add(clutter.appliance(rng), (at, -0.34, 0))
        shape.start("clutter")
        hood = material(rng, "metal dark white")
        shape.box((at - 0.38, -0.42, rng(1.35, 1.62)), (at + 0.38, 0, 1.76), hood)
        shape.add(wall_cabinets(rng, 0.76, paint, 1.76, upper), (at - 0.38, 0, 0))
    for left, right in spans:
        basin = "metal metal white" if not cooker and right - left > 0.9 else None
        shape.add(worktop(rng, right - left, depth, paint, top, basin), (left, 0, 0))
        if has_uppers:
            shape.add(wall_cabinets(rng, (right - left) * rng.pick([1, 1, 0.6]), paint, bottom, upper), (left, 0, 0))
    if rng.chance(0.4):
        shape.start("wall")
        shape.box((0, -0.008, 0.9), (length, 0, bottom), material(rng, "stone white pattern"))
    return shape
