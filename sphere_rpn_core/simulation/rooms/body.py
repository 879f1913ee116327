"""A jointed, clothed human body that stands, walks or sits. It faces -y, with its hips over the origin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ...util.arrays import Array
from .materials import Material, material
from .rng import Rng
from .shapes import Shape

# Lengths in metres for someone of this height, after the usual anthropometric tables.
_HEIGHT = 1.75
_THIGH = 0.43
_SHIN = 0.43
_ANKLE = 0.07  # over the sole
_UPPER_ARM = 0.3
_FOREARM = 0.26
_HIP_OVER_SEAT = 0.08
_HIP_FROM_BACKREST = 0.14
# The trunk from the crotch to the neck: height over the hips, half width and half depth.
_TRUNK = np.array([
    (-0.1, 0, 0), (-0.07, 0.14, 0.09), (0.02, 0.175, 0.115), (0.18, 0.15, 0.105), (0.36, 0.17, 0.12),
    (0.48, 0.19, 0.09), (0.54, 0.07, 0.06), (0.54, 0, 0),
])  # fmt: skip
_SHOULDER = np.array([0.185, 0, 0.465])
_WRINKLES = 0.004  # metres
_RING = np.linspace(0, 2 * np.pi, 11)


@dataclass(frozen=True)
class _Look:
    """One person's build and clothes."""

    scale: float
    girth: float
    skin: Material
    hair: Material
    top: Material
    trousers: Material
    shoes: Material
    forearms: Material
    shins: Material

    @classmethod
    def random(cls, rng: Rng) -> "_Look":
        tone = rng(0, 1) ** 0.6
        skin = Material(*(np.array([0.28, 0.18, 0.13]) + tone * np.array([0.58, 0.5, 0.45])))
        top = material(rng, "fabric fabric bright white dark dark pattern")
        trousers = material(rng, "dark dark fabric denim denim")
        return cls(
            scale=(rng(1.1, 1.5) if rng.chance(0.08) else rng(1.52, 1.92)) / _HEIGHT,
            girth=0.9 + 0.45 * rng(0, 1) ** 2,
            skin=skin,
            hair=material(rng, "dark dark dark wood stone"),
            top=top,
            trousers=trousers,
            shoes=material(rng, "dark dark white wood"),
            forearms=rng.pick([top, skin]),
            shins=skin if rng.chance(0.2) else trousers,
        )


def standing(rng: Rng) -> Shape:
    """At rest, walking or stooping."""
    look = _Look.random(rng)
    body = Shape.of("person")
    stride = rng(-0.5, 0.5) if rng.chance(0.5) else rng.about(0.05)
    for side in (-1, 1):
        swing = side * stride
        knee_bend = rng(0, 0.15) + rng(0, 1.5) * abs(swing) * (1 if swing < 0 else 0.4)
        _leg(body, rng, look, side, swing, swing - knee_bend, spread=rng(0, 0.12))
    if rng.chance(0.15):  # a skirt or a long coat
        hem = rng(0.3, 0.7)
        body.lathe((0, 0, 0), [(0.16 * look.girth, 0.15), (rng(0.2, 0.28), -hem), (0, -hem)], look.top, depth=0.75)
    lean = rng(0.2, 0.9) if rng.chance(0.12) else rng.about(0.06)
    _upper_body(body, rng, look, lean, arm_swing=-stride, busy=0.3)
    body = body.transformed(look.scale * np.eye(3))
    return body.transformed(np.eye(3), (0, 0, -body.bounds[0][2]))


def seated(rng: Rng, seat_height: float, backrest: float) -> Shape:
    """On a seat whose back lies at y = `backrest`, with the feet on the floor if they reach it."""
    look = _Look.random(rng)
    body = Shape.of("person")
    hip_height = seat_height / look.scale + _HIP_OVER_SEAT
    crossed = rng.pick([0, 0, 0, 0, -1, 1])
    stretch = rng(-0.35, 0.9)
    for side in (-1, 1):
        shin = stretch + rng.about(0.2)
        rise = (_SHIN * np.cos(shin) + _ANKLE - hip_height) / _THIGH
        thigh = np.pi / 2 + np.arcsin(np.clip(rise, -0.3, 0.5))
        if side == crossed:
            _leg(body, rng, look, side, thigh + 0.3, rng(0.3, 0.8), spread=-0.35)
        else:
            _leg(body, rng, look, side, thigh, shin, spread=rng(0, 0.1 if crossed else 0.4))
    lean = rng(-0.45, 0.5)
    _upper_body(body, rng, look, lean, arm_swing=0, busy=0.85)
    slouch = 0.35 * max(-lean, 0) + rng(0, 0.08)
    hips = (0, backrest - _HIP_FROM_BACKREST - slouch, hip_height * look.scale)
    return body.transformed(look.scale * np.eye(3), hips)


def _direction(forward: float, outward: float) -> Array:
    """Of a limb that hangs straight down when both angles are zero."""
    return np.array([np.sin(outward), -np.sin(forward) * np.cos(outward), -np.cos(forward) * np.cos(outward)])


def _leg(body: Shape, rng: Rng, look: _Look, side: int, thigh: float, shin: float, spread: float) -> None:
    """The angles are forwards from straight down, in radians."""
    hip = np.array([side * 0.09 * look.girth, 0, 0])
    knee = hip + _THIGH * _direction(thigh, side * spread)
    ankle = knee + _SHIN * _direction(shin, side * rng.about(0.08))
    toe = ankle + np.array([side * rng(0, 0.07), -0.17, -0.04])
    baggy = look.girth * rng(0.95, 1.3)
    _limb(body, rng, hip, knee, (0.088 * baggy, 0.06 * baggy), look.trousers)
    _limb(body, rng, knee, ankle, (0.06 * baggy, rng(0.038, 0.058)), look.shins)
    _limb(body, rng, ankle - [0, 0, 0.025], toe, (0.048, 0.035), look.shoes)


def _upper_body(body: Shape, rng: Rng, look: _Look, lean: float, arm_swing: float, busy: float) -> None:
    """`busy` is the chance that an arm is bent: on the lap, at a keyboard, folded or holding something."""
    upper = Shape.of("person")
    trunk = _TRUNK * [1, look.girth**0.7, look.girth * rng(0.9, 1.15)]
    rings = [np.column_stack([x * np.cos(_RING), y * np.sin(_RING), np.full(len(_RING), z)]) for z, x, y in trunk]
    upper.sheet(np.array(rings[:3]), look.trousers)
    upper.sheet(np.array(rings[2:]), look.top)
    nod = rng(-0.07, 0.01)
    _limb(upper, rng, np.array([0, 0, 0.52]), np.array([0, nod, 0.66]), (0.052, 0.05), look.skin)
    upper.cushion((-0.075, nod - 0.1, 0.59), (0.075, nod + 0.09, 0.81), look.skin, soft=0.9)
    hair_end = rng.pick([0.66, 0.66, rng(0.4, 0.62)])
    upper.cushion((-0.09, nod - 0.07, hair_end), (0.09, nod + rng(0.1, 0.14), 0.83), look.hair, soft=0.8)
    if rng.chance(0.08):  # a rucksack
        upper.cushion((-0.15, 0.08, 0.05), (0.15, rng(0.22, 0.32), 0.48), material(rng, "dark fabric"), soft=0.6)
    for side in (-1, 1):
        _arm(upper, rng, look, side, side * arm_swing + lean, rng.chance(busy))
    turn = Rotation.from_euler("zyx", [rng.about(0.2), rng.about(0.07), lean]).as_matrix()
    body.add(upper.transformed(turn), joined=True)


def _arm(upper: Shape, rng: Rng, look: _Look, side: int, swing: float, bent: bool) -> None:
    raised = rng.chance(0.12)  # pointing, waving, or along a backrest
    forward = rng(0, 2.2) if raised else swing + rng(-0.1, 0.5 if bent else 0.1)
    outward = rng(0, 1.4) if raised else rng(0.05, 0.3)
    elbow_bend = rng(0.7, 2.1) if bent else rng(0.05, 0.5)
    shoulder = _SHOULDER * [side * look.girth**0.7, 1, 1]
    elbow = shoulder + _UPPER_ARM * _direction(forward, side * outward)
    along = _direction(forward + elbow_bend, side * (outward - (rng(0, 1.2) if bent else 0.1)))
    wrist = elbow + _FOREARM * along
    _limb(upper, rng, shoulder, elbow, (0.056 * look.girth, 0.044 * look.girth), look.top)
    _limb(upper, rng, elbow, wrist, (0.043 * look.girth, 0.03), look.forearms)
    _limb(upper, rng, wrist, wrist + 0.12 * along, (0.035, 0.028), look.skin)


def _limb(body: Shape, rng: Rng, start: Array, end: Array, radii: Sequence[float], cloth: Material) -> None:
    """A tapering capsule."""
    length = np.linalg.norm(end - start)
    first, last = radii
    heights = np.array([-first, -0.6 * first, 0, length / 2, length, length + 0.6 * last, length + last])
    widths = np.array([0, 0.8 * first, first, (first + last) * 0.52, last, 0.8 * last, 0])
    points = np.dstack(
        [np.outer(widths, np.cos(_RING)), np.outer(widths, np.sin(_RING)), np.outer(heights, np.ones(len(_RING)))]
    )
    points[:, 1:-1] += rng.numpy.normal(0, _WRINKLES, points[:, 1:-1].shape)
    turn = Rotation.align_vectors(end - start, [0, 0, 1])[0].as_matrix()
    body.sheet(points @ turn.T + start, cloth)
