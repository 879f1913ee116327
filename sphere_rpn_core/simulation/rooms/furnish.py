"""What stands in each kind of room, and how it is grouped."""

from collections.abc import Callable

import numpy as np

from . import clutter, fixtures, furniture
from .layout import Layout
from .library import Library
from .materials import material
from .rng import Rng
from .scene import Scene
from .shapes import Shape

_BUILDERS = furniture.BUILDERS | clutter.BUILDERS
_MESH_SHARE = {"bookshelf": 0.1, "bed": 0.35, "cabinet": 0.35, "bathtub": 0.3, "plant": 0.7, "chair": 0.7}
# How likely a falling oddment is to stay on each class.
_CATCHES = {"desk": 1, "counter": 0.8, "table": 0.4, "cabinet": 0.5, "bookshelf": 0.4, "bed": 0.05, "sofa": 0.05}


class Furnisher:
    def __init__(self, dice: Rng, library: Library, width: float, depth: float) -> None:
        self.dice, self.library, self.layout = dice, library, Layout(dice, width, depth)

    def piece(self, kind: str) -> Shape:
        if kind in self.library.meshes and self.dice.chance(_MESH_SHARE.get(kind, 0.5)):
            return self.library.draw(self.dice, kind)
        return _BUILDERS[kind](self.dice)

    def line_walls(self, kinds: str, likely: float = 0.6) -> None:
        for kind in kinds.split():
            if self.dice.chance(likely):
                self.layout.against_wall(self.piece(kind))

    def scatter(self, kinds: str, likely: float) -> None:
        for kind in kinds.split():
            if self.dice.chance(likely):
                self.layout.anywhere(self.piece(kind), square=False)

    def openings(self, doors: int, windows: int) -> None:
        dice, layout = self.dice, self.layout
        for _ in range(doors):
            width, height = dice(0.7, 1), dice(1.98, 2.15)
            if spot := layout.along_wall(width + 0.2, 0.35, tall=True):
                wall, x = spot
                wall.holes.append((x + 0.1, x + 0.1 + width, 0, height))
                layout.shape.add(fixtures.door(dice, width, height, dice.chance(0.35)), wall.point(x + 0.1), wall.yaw)
        for _ in range(windows):
            width, sill, top = dice(0.6, 2.4), dice.pick([dice(0.6, 1.1)] * 4 + [0.15]), dice(1.9, layout.height - 0.2)
            if spot := layout.along_wall(width + 0.3, 0, tall=True):
                wall, x = spot
                wall.holes.append((x + 0.15, x + 0.15 + width, sill, top))
                layout.shape.add(fixtures.window(dice, width, sill, top), wall.point(x + 0.15), wall.yaw)

    def dining_set(self, seats: str = "chair") -> Shape:
        """A table with chairs, some pushed under it."""
        dice, group, table, chair = self.dice, Shape.of("table"), self.piece("table"), self.piece(seats)
        group.add(table)
        width, depth, _ = table.size
        pitch, tidy = chair.size[0] + dice(0.02, 0.25), dice(0.03, 0.35)
        count = max(1, int((width - 0.1) / pitch))
        places = [((i - (count - 1) / 2) * pitch, side * depth / 2, side) for i in range(count) for side in (1, -1)]
        for x, y, side in places:
            if dice.chance(0.85):
                group.add(chair, (x, y + side * dice(-0.1, 0.25), 0), (side < 0) * np.pi + dice.about(tidy))
        for side in (1, -1):
            if dice.chance(0.4):
                group.add(chair, (side * (width / 2 + dice(-0.05, 0.25)), 0, 0), -side * np.pi / 2 + dice.about(tidy))
        return group

    def workplace(self, long: bool = False) -> Shape:
        dice, group = self.dice, Shape.of("clutter")
        desk = furniture.desk(dice, 2.8) if long else self.piece("desk")
        width, depth, height = desk.size
        group.add(desk)
        if long and dice.chance(0.5):  # a partition
            top = dice(1.1, 1.6)
            group.box((-width / 2, depth / 2, 0.1), (width / 2, depth / 2 + 0.04, top), material(dice, "fabric paint"))
        for x in dice.pick([[0.0], [0.0], [-0.3, 0.3]]) if width > 1.3 else [0.0]:
            if dice.chance(0.85):
                chair = self.piece(dice.pick(["office_chair", "office_chair", "chair"]))
                at = (x * width + dice.about(0.1), -depth / 2 - dice(-0.05, 0.55), 0)
                group.add(chair, at, np.pi + dice.about(dice.pick([0.3, 1.2])))
            if dice.chance(0.7) and height < 0.85:
                group.add(clutter.screen(dice), (x * width + dice.about(0.1), depth * 0.2, height), dice.about(0.25))
        return group

    def flanked(self, center: str, sides: str) -> Shape:
        """A bed or sofa between small pieces that may carry lamps."""
        dice, group, main, side = self.dice, Shape.of(center), self.piece(center), self.piece(sides)
        group.add(main)
        (low, high), size = main.bounds, side.size
        for sign in (-1, 1):
            if size[0] < 0.8 and dice.chance(0.6):
                x, y = sign * (high[0] + size[0] / 2 + dice(0.02, 0.15)), high[1] - size[1] / 2
                group.add(side, (x, y, 0))
                if dice.chance(0.6):
                    group.add(clutter.lamp(dice), (x, y, size[2]))
        if center == "sofa" and dice.chance(0.6):
            front = self.piece(dice.pick(["coffee_table"] * 4 + ["other_furniture"]))
            group.add(front, (dice.about(0.15), low[1] - front.size[1] / 2 - dice(0.25, 0.5), 0), dice.about(0.05))
        return group

    def chair_row(self, count: int) -> Shape:
        group, chair = Shape.of("chair"), self.piece("chair")
        pitch = chair.size[0] + self.dice.pick([0, 0, self.dice(0, 0.2)])
        for index in range(count):
            group.add(chair, (index * pitch, 0, 0))
        return group

    def bathroom(self) -> None:
        dice, layout = self.dice, self.layout
        if dice.chance(0.8):
            tub = furniture.bathtub(dice, layout.width) if layout.width < 1.9 else self.piece("bathtub")
            group, (low, high) = Shape.of("shower_curtain"), tub.bounds
            group.add(tub)
            if dice.chance(0.65):
                drawn = (high[0] - low[0]) * dice(0.25, 1)
                span = dice.pick([(low[0], low[0] + drawn), (high[0] - drawn, high[0])])
                cloth, hang = material(dice, "white pattern fabric"), (dice(0.08, 0.45), dice(1.85, 2.05))
                fixtures.drape(group, dice, span, low[1] - 0.03, hang, cloth)
            layout.against_wall(group, tall=True)
        self.openings(1, int(dice.chance(0.3)))
        if dice.chance(0.7):
            paint, top = material(dice, furniture.CASEWORK), material(dice, "white white stone")
            layout.against_wall(fixtures.worktop(dice, dice(0.6, 1.6), dice(0.5, 0.58), paint, top, "white"))
        else:
            self.line_walls("sink", 1)
        self.line_walls("toilet", 1)
        self.line_walls("bin nightstand", 0.35)

    def kitchen(self) -> None:
        dice, layout = self.dice, self.layout
        paint, top = material(dice, furniture.CASEWORK), material(dice, "stone stone white dark wood")
        for index in range(dice.count(2, 3)):
            run, fridge = fixtures.kitchen_run(dice, dice(1.2, 3), paint, top, index % 2 == 1), index == 0
            if fridge and dice.chance(0.6):
                piece = self.piece("refrigerator")
                run.add(piece, (-piece.size[0] / 2 - 0.02, -piece.size[1] / 2 - 0.03, 0))
                fridge = False
            layout.against_wall(run)
            self.line_walls("refrigerator", fridge)
        self.openings(dice.count(0, 2), dice.count(0, 2))
        if dice.chance(0.3):
            layout.anywhere(fixtures.worktop(dice, dice(1, 2), dice(0.6, 1), paint, top, None))
        if dice.chance(0.5):
            layout.anywhere(self.dining_set())
        self.line_walls("bin cabinet appliance", 0.35)

    def bedroom(self) -> None:
        if not self.layout.against_wall(self.flanked("bed", "nightstand")):
            self.line_walls("bed", 1)
        self.openings(self.dice.count(1, 3), self.dice.count(1, 2))
        if self.dice.chance(0.45):
            self.layout.against_wall(self.workplace(), tall=False)
        self.line_walls("cabinet cabinet")
        self.line_walls("bookshelf armchair chair bed other_furniture bin plant coffee_table", 0.25)

    def living_room(self) -> None:
        self.openings(self.dice.count(0, 2), self.dice.count(1, 3))
        self.layout.against_wall(self.flanked("sofa", "coffee_table"), tall=False)
        if self.dice.chance(0.4):
            self.layout.anywhere(self.flanked("sofa", "coffee_table"))
        if self.dice.chance(0.3):
            self.layout.anywhere(self.dining_set())
        self.line_walls("sofa cabinet cabinet bookshelf bookshelf armchair plant coffee_table other_furniture", 0.45)
        self.scatter("armchair armchair other_furniture coffee_table chair", 0.3)

    def dining_room(self) -> None:
        self.openings(self.dice.count(1, 2), self.dice.count(0, 3))
        seats = self.dice.pick(["chair"] * 4 + ["office_chair"])
        for _ in range(self.dice.count(2, 5)):
            self.layout.anywhere(self.dining_set(seats))
        if self.dice.chance(0.4):
            self.layout.against_wall(self.chair_row(self.dice.count(2, 6)))
        self.line_walls("cabinet cabinet bookshelf table plant bin", 0.45)

    def office(self) -> None:
        self.openings(self.dice.count(1, 2), self.dice.count(0, 2))
        for _ in range(self.dice.count(1, 4)):
            if self.dice.chance(0.7):
                self.layout.against_wall(self.workplace(), tall=False)
            else:
                self.layout.anywhere(self.workplace())
        self.line_walls("bookshelf bookshelf bookshelf cabinet cabinet cabinet bin bin")
        self.line_walls("sofa table chair plant appliance", 0.25)
        self.scatter("office_chair chair table cabinet", 0.25)

    def corridor(self) -> None:
        self.openings(self.dice.count(2, 6), self.dice.count(0, 1))
        if self.dice.chance(0.6):
            self.layout.against_wall(self.chair_row(self.dice.count(2, 7)))
        self.line_walls("cabinet bookshelf bin plant appliance sofa", 0.35)

    def open_plan(self) -> None:
        """Furniture that stands free, away from the walls and the neighbours that usually give it away."""
        dice, layout = self.dice, self.layout
        self.openings(dice.count(1, 3), dice.count(0, 2))
        if dice.chance(0.5):
            layout.against_wall(furniture.cabinet(dice, (dice(1.8, 4), dice(0.4, 0.6), dice(2, layout.height - 0.05))))
        for _ in range(dice.count(0, 2)):
            layout.anywhere(self.workplace(long=dice.chance(0.6)))
        if dice.chance(0.6):
            row = self.chair_row(dice.count(3, 8))
            layout.anywhere(row) if dice.chance(0.5) else layout.against_wall(row)
        for _ in range(dice.count(1, 3)):
            pedestal = furniture.cabinet(dice, (dice(0.38, 0.9), dice(0.4, 0.85), dice(0.5, 1.1)))
            layout.anywhere(pedestal, square=False)
        self.scatter(
            "chair chair office_chair armchair table coffee_table cabinet sofa bookshelf bin other_furniture", 0.35
        )
        self.scatter("person robot", 0.3)

    def waiting_room(self) -> None:
        dice, layout = self.dice, self.layout
        self.openings(dice.count(1, 3), dice.count(0, 2))
        for _ in range(dice.count(3, 6)):
            dice.pick([layout.anywhere, layout.against_wall])(self.chair_row(dice.count(2, 8)))
        self.line_walls("sofa coffee_table cabinet plant bin", 0.3)

    def decorate(self) -> None:
        dice, layout = self.dice, self.layout
        if dice.chance(0.35):
            pillar = Shape.of("wall")
            pillar.box((0, -dice(0.1, 0.6), 0), (dice(0.25, 1.2), 0, layout.height), material(dice, "white paint"))
            layout.against_wall(pillar)
        for _ in range(dice.count(0, 7)):
            hung = (
                fixtures.picture(dice, dice(0.2, 1.1)) if dice.chance(0.72) else fixtures.hanging(dice, dice(0.4, 1.4))
            )
            layout.against_wall(hung, tall=True)
        self.scatter("person person robot", 0.1)
        self.scatter("clutter " * 6, dice(0, 0.8))

    def drop_oddments(self) -> None:
        """Lets small things fall from above, and keeps those that land on something flat."""
        dice, layout = self.dice, self.layout
        count = int(layout.width * layout.depth * dice(1, 14))
        starts = dice.numpy.uniform((0, 0, 1.2), (layout.width, layout.depth, 1.3), (count, 3))
        starts[::4, 2] = 2.3
        hits = Scene(layout.shape).cast(starts, np.tile([0, 0, -1], (count, 1)))
        for point, normal, label in zip(hits.points, hits.normals, hits.label_names(), strict=True):
            if normal[2] > 0.9 and point[2] > 0.3 and dice.chance(_CATCHES.get(label, 0)):
                oddment = self.piece("clutter")
                if oddment.size.max() < 0.6:
                    layout.shape.add(oddment, point, dice(0, 6.3))


# Kind: how to furnish it, its share of the rooms, and the ranges of its width and depth.
ROOMS: dict[str, tuple[Callable[[Furnisher], None], int, tuple[float, float], tuple[float, float]]] = {
    "bathroom": (Furnisher.bathroom, 3, (1.5, 2.6), (2.3, 3.6)),
    "kitchen": (Furnisher.kitchen, 3, (2.6, 5), (3, 5.5)),
    "bedroom": (Furnisher.bedroom, 4, (3, 5), (3.4, 5.5)),
    "living_room": (Furnisher.living_room, 4, (3.5, 6), (4, 7.5)),
    "dining_room": (Furnisher.dining_room, 2, (3.5, 7), (4, 8)),
    "office": (Furnisher.office, 4, (2.8, 6), (3.5, 7.5)),
    "open_plan": (Furnisher.open_plan, 5, (5, 8), (5.5, 9)),
    "waiting_room": (Furnisher.waiting_room, 1, (4, 7), (4.5, 8)),
    "corridor": (Furnisher.corridor, 1, (1.5, 3), (6, 12)),
}


def furnished_room(dice: Rng, library: Library, kind: str | None = None) -> Layout:
    kind = kind or dice.pick([name for name, (_, share, *_) in ROOMS.items() for _ in range(share)])
    furnish, _, widths, depths = ROOMS[kind]
    furnisher = Furnisher(dice, library, dice(*widths), dice(*depths))
    furnish(furnisher)
    furnisher.decorate()
    furnisher.layout.enclose("stone white wood" if kind in ("bathroom", "kitchen") else "wood wood fabric stone")
    furnisher.drop_oddments()
    return furnisher.layout
