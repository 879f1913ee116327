"""Parametric things that must not be called furniture or people: coat stands, robots, screens, lamps, boxes."""

from collections.abc import Callable

from .materials import material
from .rng import Rng
from .shapes import Shape


def coat_stand(rng: Rng) -> Shape:
    """As tall as a person, and hung with clothes."""
    shape = Shape.of("clutter")
    height = rng(1.5, 1.9)
    shape.lathe((0, 0, 0), [(0.2, 0), (0.02, 0.05), (0.02, height), (0.12, height)], material(rng, "metal dark wood"))
    for _ in range(rng.count(0, 3)):
        x, y = rng(-0.2, -0.05), rng(-0.15, 0)
        shape.cushion((x, y, rng(0.6, 1.1)), (x + 0.28, y + 0.15, height - 0.1), material(rng, "fabric dark"), 0.6)
    return shape


def robot(rng: Rng) -> Shape:
    shape = Shape.of("clutter")
    radius = rng(0.15, 0.32)
    height = rng(0.1, 0.4)
    mast = height + rng.pick([0.05, rng(0.3, 0.9)])
    profile = [(radius, 0.02), (radius, height), (0.04, height), (0.04, mast), (0.1, mast), (0, mast + 0.12)]
    shape.lathe((0, 0, 0), profile, material(rng, "dark white metal"), square=rng.pick([0, 0.7]))
    return shape


def screen(rng: Rng) -> Shape:
    shape = Shape.of("clutter")
    x = rng(0.19, 0.42)
    lift = rng(0.05, 0.15)
    case = material(rng, "dark dark metal")
    shape.box((-x, -0.02, lift), (x, 0.03, lift + x * 1.25), case)
    shape.box((-x + 0.02, -0.023, lift + 0.02), (x - 0.02, 0, lift + x * 1.25 - 0.02), material(rng, "dark dark art"))
    shape.lathe((0, 0.03, 0), [(0.11, 0), (0.03, 0.02), (0.03, lift + 0.1)], case)
    return shape


def lamp(rng: Rng, height: float | None = None) -> Shape:
    shape = Shape.of("clutter")
    top = height or rng(0.4, 0.75)
    radius = rng(0.12, 0.22)
    stem = [(0.1, 0), (rng(0.015, 0.1), 0.15), (0.015, 0.3), (0.015, top - 0.1)]
    shape.lathe((0, 0, 0), stem, material(rng, "metal dark bright"))
    shade = material(rng, "white")._replace(glow=rng.pick([0, 1]))
    shape.lathe((0, 0, top), [(radius, -0.24), (radius * rng(0.5, 1), 0)], shade)
    return shape


def oddment(rng: Rng) -> Shape:
    """A box, a bottle, a pile of paper or a heap of cloth."""
    shape = Shape.of("clutter")
    paint = material(rng, "bright white dark art pattern wood fabric")
    x, y = rng(0.04, 0.22), rng(0.04, 0.17)
    kind = rng.pick(["box", "bottle", "paper", "heap"])
    if kind == "bottle":
        radius = rng(0.025, 0.08)
        height = rng(0.1, 0.32)
        shape.lathe(
            (0, 0, 0), [(radius, 0), (radius, height * 0.7), (radius * rng(0.3, 1), height), (0, height)], paint
        )
    elif kind == "heap":
        for _ in range(3):
            at = rng.about(0.06)
            shape.cushion((at - x, -at - y, -0.03), (at + x, y - at, rng(0.05, 0.28)), paint, rng(0.5, 1))
    else:
        shape.box((-x, -y, 0), (x, y, rng(0.004, 0.06) if kind == "paper" else rng(0.08, 0.38)), paint)
    return shape


def appliance(rng: Rng) -> Shape:
    """A cooker or washing machine."""
    shape = Shape.of("clutter")
    paint = material(rng, "white metal dark")
    x = rng(0.3, 0.38)
    shape.box((-x, -0.32, 0), (x, 0.32, 0.9), paint)
    shape.box((-x + 0.08, -0.33, 0.3), (x - 0.08, 0, 0.65), material(rng, "dark"))
    shape.box((-x + 0.04, -0.37, 0.73), (x - 0.04, 0, 0.76), paint)
    shape.box((-x + 0.03, -0.28, 0.9), (x - 0.03, 0.22, 0.925), material(rng, "dark")._replace(contrast=0.6))
    shape.box((-x, 0.24, 0.9), (x, 0.32, rng(0.92, 1.15)), paint)
    return shape


BUILDERS: dict[str, Callable[[Rng], Shape]] = {
    "coat_stand": coat_stand,
    "robot": robot,
    "screen": screen,
    "lamp": lamp,
    "clutter": oddment,
    "appliance": appliance,
    "plant": lambda rng: lamp(rng, rng(1.3, 1.8)),
}
