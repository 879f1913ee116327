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
    def __init__(self, rng: Rng, library: Library, width: float, depth: float) -> None:
        self.rng = rng
        self.library = library
        self.layout = Layout(rng, width, depth)

    def piece(self, kind: str) -> Shape:
        if kind in self.library.meshes and self.rng.chance(_MESH_SHARE.get(kind, 0.5)):
            return self.library.draw(self.rng, kind)
        return _BUILDERS[kind](self.rng)

    def line_walls(self, kinds: str, likely: float = 0.6) -> None:
        for kind in kinds.split():
            if self.rng.chance(likely):
                self.layout.against_wall(self.piece(kind))

    def scatter(self, kinds: str, likely: float) -> None:
        for kind in kinds.split():
            if self.rng.chance(likely):
                self.layout.anywhere(self.piece(kind), square=False)

    def openings(self, doors: int, windows: int) -> None:
        rng = self.rng
        layout = self.layout
        for _ in range(doors):
            width, height = rng(0.7, 1), rng(1.98, 2.15)
            if spot := layout.along_wall(width + 0.2, 0.35, tall=True):
                wall, x = spot
                wall.holes.append((x + 0.1, x + 0.1 + width, 0, height))
                layout.shape.add(fixtures.door(rng, width, height, rng.chance(0.35)), wall.point(x + 0.1), wall.yaw)
        for _ in range(windows):
            width = rng(0.6, 2.4)
            sill = rng.pick([rng(0.6, 1.1)] * 4 + [0.15])
            top = rng(1.9, layout.height - 0.2)
            if spot := layout.along_wall(width + 0.3, 0, tall=True):
                wall, x = spot
                wall.holes.append((x + 0.15, x + 0.15 + width, sill, top))
                layout.shape.add(fixtures.window(rng, width, sill, top), wall.point(x + 0.15), wall.yaw)

    def dining_set(self, seats: str = "chair") -> Shape:
        """A table with chairs, some pushed under it."""
        rng = self.rng
        group = Shape.of("table")
        table = self.piece("table")
        chair = self.piece(seats)
        group.add(table)
        width, depth, _ = table.size
        pitch = chair.size[0] + rng(0.02, 0.25)
        tidy = rng(0.03, 0.35)
        count = max(1, int((width - 0.1) / pitch))
        places = [((i - (count - 1) / 2) * pitch, side * depth / 2, side) for i in range(count) for side in (1, -1)]
        for x, y, side in places:
            if rng.chance(0.85):
                group.add(chair, (x, y + side * rng(-0.1, 0.25), 0), (side < 0) * np.pi + rng.about(tidy))
        for side in (1, -1):
            if rng.chance(0.4):
                group.add(chair, (side * (width / 2 + rng(-0.05, 0.25)), 0, 0), -side * np.pi / 2 + rng.about(tidy))
        return group

    def workplace(self, long: bool = False) -> Shape:
        rng = self.rng
        group = Shape.of("clutter")
        desk = furniture.desk(rng, 2.8) if long else self.piece("desk")
        width, depth, height = desk.size
        group.add(desk)
        if long and rng.chance(0.5):  # a partition
            top = rng(1.1, 1.6)
            group.box((-width / 2, depth / 2, 0.1), (width / 2, depth / 2 + 0.04, top), material(rng, "fabric paint"))
        for x in rng.pick([[0.0], [0.0], [-0.3, 0.3]]) if width > 1.3 else [0.0]:
            if rng.chance(0.85):
                chair = self.piece(rng.pick(["office_chair", "office_chair", "chair"]))
                at = (x * width + rng.about(0.1), -depth / 2 - rng(-0.05, 0.55), 0)
                group.add(chair, at, np.pi + rng.about(rng.pick([0.3, 1.2])))
            if rng.chance(0.7) and height < 0.85:
                group.add(clutter.screen(rng), (x * width + rng.about(0.1), depth * 0.2, height), rng.about(0.25))
        return group

    def flanked(self, center: str, sides: str) -> Shape:
        """A bed or sofa between small pieces that may carry lamps."""
        rng = self.rng
        group = Shape.of(center)
        main = self.piece(center)
        side = self.piece(sides)
        group.add(main)
        (low, high) = main.bounds
        size = side.size
        for sign in (-1, 1):
            if size[0] < 0.8 and rng.chance(0.6):
                x, y = sign * (high[0] + size[0] / 2 + rng(0.02, 0.15)), high[1] - size[1] / 2
                group.add(side, (x, y, 0))
                if rng.chance(0.6):
                    group.add(clutter.lamp(rng), (x, y, size[2]))
        if center == "sofa" and rng.chance(0.6):
            front = self.piece(rng.pick(["coffee_table"] * 4 + ["other_furniture"]))
            group.add(front, (rng.about(0.15), low[1] - front.size[1] / 2 - rng(0.25, 0.5), 0), rng.about(0.05))
        return group

    def chair_row(self, count: int) -> Shape:
        group = Shape.of("chair")
        chair = self.piece("chair")
        pitch = chair.size[0] + self.rng.pick([0, 0, self.rng(0, 0.2)])
        for index in range(count):
            group.add(chair, (index * pitch, 0, 0))
        return group

    def bathroom(self) -> None:
        rng = self.rng
        layout = self.layout
        if rng.chance(0.8):
            tub = furniture.bathtub(rng, layout.width) if layout.width < 1.9 else self.piece("bathtub")
            group = Shape.of("shower_curtain")
            (low, high) = tub.bounds
            group.add(tub)
            if rng.chance(0.65):
                drawn = (high[0] - low[0]) * rng(0.25, 1)
                span = rng.pick([(low[0], low[0] + drawn), (high[0] - drawn, high[0])])
                cloth = material(rng, "white pattern fabric")
                hang = (rng(0.08, 0.45), rng(1.85, 2.05))
                fixtures.drape(group, rng, span, low[1] - 0.03, hang, cloth)
            layout.against_wall(group, tall=True)
        self.openings(1, int(rng.chance(0.3)))
        if rng.chance(0.7):
            paint = material(rng, furniture.CASEWORK)
            top = material(rng, "white white stone")
            layout.against_wall(fixtures.worktop(rng, rng(0.6, 1.6), rng(0.5, 0.58), paint, top, "white"))
        else:
            self.line_walls("sink", 1)
        self.line_walls("toilet", 1)
        self.line_walls("bin nightstand", 0.35)

    def kitchen(self) -> None:
        rng = self.rng
        layout = self.layout
        paint = material(rng, furniture.CASEWORK)
        top = material(rng, "stone stone white dark wood")
        for index in range(rng.count(2, 3)):
            run = fixtures.kitchen_run(rng, rng(1.2, 3), paint, top, index % 2 == 1)
            fridge = index == 0
            if fridge and rng.chance(0.6):
                piece = self.piece("refrigerator")
                run.add(piece, (-piece.size[0] / 2 - 0.02, -piece.size[1] / 2 - 0.03, 0))
                fridge = False
            layout.against_wall(run)
            self.line_walls("refrigerator", fridge)
        self.openings(rng.count(0, 2), rng.count(0, 2))
        if rng.chance(0.3):
            layout.anywhere(fixtures.worktop(rng, rng(1, 2), rng(0.6, 1), paint, top, None))
        if rng.chance(0.5):
            layout.anywhere(self.dining_set())
        self.line_walls("bin cabinet appliance", 0.35)

    def bedroom(self) -> None:
        if not self.layout.against_wall(self.flanked("bed", "nightstand")):
            self.line_walls("bed", 1)
        self.openings(self.rng.count(1, 3), self.rng.count(1, 2))
        if self.rng.chance(0.45):
            self.layout.against_wall(self.workplace(), tall=False)
        self.line_walls("cabinet cabinet")
        self.line_walls("bookshelf armchair chair bed other_furniture bin plant coffee_table", 0.25)

    def living_room(self) -> None:
        self.openings(self.rng.count(0, 2), self.rng.count(1, 3))
        self.layout.against_wall(self.flanked("sofa", "coffee_table"), tall=False)
        if self.rng.chance(0.4):
            self.layout.anywhere(self.flanked("sofa", "coffee_table"))
        if self.rng.chance(0.3):
            self.layout.anywhere(self.dining_set())
        self.line_walls("sofa cabinet cabinet bookshelf bookshelf armchair plant coffee_table other_furniture", 0.45)
        self.scatter("armchair armchair other_furniture coffee_table chair", 0.3)

    def dining_room(self) -> None:
        self.openings(self.rng.count(1, 2), self.rng.count(0, 3))
        seats = self.rng.pick(["chair"] * 4 + ["office_chair"])
        for _ in range(self.rng.count(2, 5)):
            self.layout.anywhere(self.dining_set(seats))
        if self.rng.chance(0.4):
            self.layout.against_wall(self.chair_row(self.rng.count(2, 6)))
        self.line_walls("cabinet cabinet bookshelf table plant bin", 0.45)

    def office(self) -> None:
        self.openings(self.rng.count(1, 2), self.rng.count(0, 2))
        for _ in range(self.rng.count(1, 4)):
            if self.rng.chance(0.7):
                self.layout.against_wall(self.workplace(), tall=False)
            else:
                self.layout.anywhere(self.workplace())
        self.line_walls("bookshelf bookshelf bookshelf cabinet cabinet cabinet bin bin")
        self.line_walls("sofa table chair plant appliance", 0.25)
        self.scatter("office_chair chair table cabinet", 0.25)

    def corridor(self) -> None:
        self.openings(self.rng.count(2, 6), self.rng.count(0, 1))
        if self.rng.chance(0.6):
            self.layout.against_wall(self.chair_row(self.rng.count(2, 7)))
        self.line_walls("cabinet bookshelf bin plant appliance sofa", 0.35)

    def open_plan(self) -> None:
        """Furniture that stands free, away from the walls and the neighbors that usually give it away."""
        rng = self.rng
        layout = self.layout
        self.openings(rng.count(1, 3), rng.count(0, 2))
        if rng.chance(0.5):
            layout.against_wall(furniture.cabinet(rng, (rng(1.8, 4), rng(0.4, 0.6), rng(2, layout.height - 0.05))))
        for _ in range(rng.count(0, 2)):
            layout.anywhere(self.workplace(long=rng.chance(0.6)))
        if rng.chance(0.6):
            row = self.chair_row(rng.count(3, 8))
            layout.anywhere(row) if rng.chance(0.5) else layout.against_wall(row)
        for _ in range(rng.count(1, 3)):
            pedestal = furniture.cabinet(rng, (rng(0.38, 0.9), rng(0.4, 0.85), rng(0.5, 1.1)))
            layout.anywhere(pedestal, square=False)
        self.scatter(
            "chair chair office_chair armchair table coffee_table cabinet sofa bookshelf bin other_furniture", 0.35
        )
        self.scatter("coat_stand robot", 0.3)

    def waiting_room(self) -> None:
        rng = self.rng
        layout = self.layout
        self.openings(rng.count(1, 3), rng.count(0, 2))
        for _ in range(rng.count(3, 6)):
            rng.pick([layout.anywhere, layout.against_wall])(self.chair_row(rng.count(2, 8)))
        self.line_walls("sofa coffee_table cabinet plant bin", 0.3)

    def bare_room(self) -> None:
        """Where all rooms have doors and pictures, a network learns to guess that a blank wall holds one."""
        self.scatter("sofa table cabinet armchair chair chair", 0.5)

    def decorate(self) -> None:
        rng = self.rng
        layout = self.layout
        if rng.chance(0.35):
            pillar = Shape.of("wall")
            pillar.box((0, -rng(0.1, 0.6), 0), (rng(0.25, 1.2), 0, layout.height), material(rng, "white paint"))
            layout.against_wall(pillar)
        for _ in range(rng.count(0, 7)):
            hung = fixtures.picture(rng, rng(0.2, 1.1)) if rng.chance(0.72) else fixtures.hanging(rng, rng(0.4, 1.4))
            layout.against_wall(hung, tall=True)
        self.scatter("coat_stand coat_stand robot", 0.1)
        self.scatter("clutter " * 6, rng(0, 0.8))

    def drop_oddments(self) -> None:
        """Lets small things fall from above, and keeps those that land on something flat."""
        rng = self.rng
        layout = self.layout
        count = int(layout.width * layout.depth * rng(1, 14))
        starts = rng.numpy.uniform((0, 0, 1.2), (layout.width, layout.depth, 1.3), (count, 3))
        starts[::4, 2] = 2.3
        hits = Scene(layout.shape).cast(starts, np.tile([0, 0, -1], (count, 1)))
        for point, normal, label in zip(hits.points, hits.normals, hits.label_names(), strict=True):
            if normal[2] > 0.9 and point[2] > 0.3 and rng.chance(_CATCHES.get(label, 0)):
                oddment = self.piece("clutter")
                if oddment.size.max() < 0.6:
                    layout.shape.add(oddment, point, rng(0, 6.3))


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
    "bare_room": (Furnisher.bare_room, 0, (3, 7), (3.5, 7)),
}


def furnished_room(rng: Rng, library: Library, kind: str | None = None) -> Layout:
    kind = kind or rng.pick([name for name, (_, share, *_) in ROOMS.items() for _ in range(share)])
    furnish, _, widths, depths = ROOMS[kind]
    furnisher = Furnisher(rng, library, rng(*widths), rng(*depths))
    furnish(furnisher)
    if kind != "bare_room":
        furnisher.decorate()
    furnisher.layout.enclose("stone white wood" if kind in ("bathroom", "kitchen") else "wood wood fabric stone")
    furnisher.drop_oddments()
    return furnisher.layout
