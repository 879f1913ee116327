"""Furniture meshes from Sweet Home 3D's libraries (`.sh3f` files), sorted into this package's classes."""

import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import fast_simplification
import numpy as np
import trimesh

from ...errors import InputError
from .materials import Material, material
from .rng import Rng
from .shapes import Annotation, Shape

# The first pattern that fits "category/name/id" decides. Names mislead, so these were checked against the icons.
_KINDS = {
    "": r"^(Vehicles|Staircases|Doors and windows)/|deck|relax|beach|ryokan|ottoman|technical|loft|mezzanine|bunk"
    r"|vanity|sink|upper|corner ?cabinet|lowerCorner|washbasinWith|bathroom[134]|tvUnit|ext_|/futon/|opened|freezer"
    r"|frame|curtain|blind|rug|carpet|mat/|tatami|light source|lying|horse|shower|urinal|bidet|/basin/|island ext"
    r"|glass.table|glass.dining|metal_glass|desk_table|coffee_table|shelves|hood|chimney|railing|fence|wall|ceiling",
    "seated_person": r"#(sitFemale03|sitMale0[12]|boySitting|girlSittingTable)",
    "person": r"^Characters/.*(male|boy|girl)",
    "clutter": r"^Characters/|lamp|table fan|tennis|tablet|wheelchair|high chair|abdominal",
    "bin": r"dustbin|trash ?can|recycling|clothes basket",
    "other_furniture": r"piano|pool table|football table|stool2|green_stool|eTeks#stool|puff|bench/|crib|baby bed",
    "nightstand": r"bedside",
    "armchair": r"/[^/]*armchair/",
    "office_chair": r"office.chair|kids_desk_chair|modern_armchair",
    "chair": r"chair|stool|class seat",
    "sofa": r"sofa|couch",
    "bed": r"/([^/]* )?bed\b",
    "desk": r"desk|officeTable|wooden_office|dressing",
    "cabinet": r"cabinet|wardrobe|cupboard|chest|dresser|tv stand|changing|dining_room|office_furniture1",
    "coffee_table": r"coffee.?table|saloon|living_room_table|wood_and_iron|rattanTable|children_table",
    "table": r"\btable\b",
    "bookshelf": r"full.bookcase|filled.?bookcase",
    "refrigerator": r"fridge|refrigerator",
    "toilet": r"toilets? unit",
    "sink": r"washbasin",
    "bathtub": r"bath/|bathtub/",
    "appliance": r"/(large )?stove/|/cooker/|wash(er|ing)|dryer|water cooler|radiator",
    "plant": r"plant|ficus|yucca|spathiphyllum",
}
_LABELS = {
    "seated_person": "person",
    "plant": "clutter",
    "appliance": "clutter",
    "bin": "other_furniture",
    "nightstand": "cabinet",
    "armchair": "chair",
    "office_chair": "chair",
    "coffee_table": "table",
}
_FACES = {"clutter": 300, "plant": 1500}
_HELD_OUT_ONE_IN = 6


@dataclass(frozen=True)
class Library:
    """Meshes by kind. An empty one leaves every piece of furniture to the parametric builders."""

    meshes: dict[str, list[Shape]]

    @classmethod
    def load(cls, folder: Path, held_out: bool = False) -> "Library":
        """A sixth of the furniture is `held_out`: it appears in rooms for evaluation, and only there."""
        archives = sorted(path for path in folder.rglob("*") if path.suffix == ".sh3f" or path.match("sweethome3d.jar"))
        if not archives:
            raise InputError(f"{folder} holds no .sh3f furniture library")
        meshes = defaultdict(list)
        for path in archives:
            with zipfile.ZipFile(path) as archive:
                for entry in _catalog(archive):
                    kind = _kind(entry)
                    reserved = zlib.crc32(entry["id"].encode()) % _HELD_OUT_ONE_IN == 0
                    if kind and (reserved == held_out or _LABELS.get(kind, kind) == "clutter"):
                        meshes[kind].append(_read(archive, entry, kind))
        return cls(dict(meshes))

    def draw(self, rng: Rng, kind: str) -> Shape:
        """One mesh of that kind, stretched a little and mostly repainted."""
        original = rng.pick(self.meshes[kind])
        scale = np.array([rng(0.88, 1.15) * rng.pick([1, -1]), rng(0.88, 1.12), rng(0.92, 1.08)])
        kinds = {
            "toilet": "white", "sink": "white", "bathtub": "white", "refrigerator": "white white metal dark",
            "sofa": "fabric fabric dark pattern", "armchair": "fabric fabric dark pattern",
            "bed": "fabric pattern white wood", "office_chair": "dark dark fabric", "person": "fabric dark",
            "seated_person": "fabric dark",
        }.get(kind, "wood wood wood dark white fabric")  # fmt: skip
        paints = [material(rng, kinds) for _ in range(rng.count(1, 2))]
        repaint = rng.pick([0, 0.5] if original.annotation.label in ("clutter", "person") else [0.3, 1, 1, 1])
        parts = [
            replace(p, vertices=p.vertices * scale, material=rng.pick(paints) if rng.chance(repaint) else p.material)
            for p in original.parts
        ]
        return Shape(original.annotation, parts)


def _catalog(archive: zipfile.ZipFile) -> Iterator[dict[str, str]]:
    name = next(name for name in archive.namelist() if name.endswith("FurnitureCatalog.properties"))
    entries: dict[str, dict[str, str]] = defaultdict(dict)
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\s*$", archive.read(name).decode("latin1"), re.MULTILINE):
        entries[number][key] = value
    return (entry for entry in entries.values() if entry.get("model", "").endswith(".obj"))


def _kind(entry: dict[str, str]) -> str:
    description = f"{entry['category']}/{entry['name']}/{entry['id']}"
    longest = max(float(entry[side]) for side in ("width", "depth", "height")) / 100
    kind = next((kind for kind, pattern in _KINDS.items() if re.search(pattern, description, re.IGNORECASE)), None)
    if kind is None or kind == "clutter":
        return "clutter" if 0.12 < longest < 1.1 else ""
    return kind if 0.25 < longest < 3.5 else ""


def _read(archive: zipfile.ZipFile, entry: dict[str, str], kind: str) -> Shape:
    path = entry["model"].lstrip("/")
    folder = path.rpartition("/")[0] + "/"
    beside = {
        name.removeprefix(folder): io.BytesIO(archive.read(name))
        for name in archive.namelist()
        if name.startswith(folder) and (entry.get("multiPartModel") == "true" or name[:-3] == path[:-3])
    }
    resolver = trimesh.resolvers.ZipResolver(beside)
    scene = trimesh.load_scene(io.BytesIO(archive.read(path)), file_type="obj", resolver=resolver)
    pieces = [piece for piece in scene.geometry.values() if isinstance(piece, trimesh.Trimesh) and len(piece.faces)]
    rotation = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    to_z_up = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) @ rotation
    everything = np.concatenate([piece.vertices for piece in pieces]) @ to_z_up.T
    low = everything.min(0)
    extent = np.ptp(everything, axis=0).clip(1e-6)
    size = np.array([float(entry[side]) for side in ("width", "depth", "height")]) / 100
    keep = _FACES.get(kind, 2500) / sum(len(piece.faces) for piece in pieces)
    shape = Shape(Annotation(_LABELS.get(kind, kind), from_library=True))
    for piece in pieces:
        welded = trimesh.Trimesh(((piece.vertices @ to_z_up.T - low) / extent - [0.5, 0.5, 0]) * size, piece.faces)
        vertices = welded.vertices
        faces = welded.faces
        if (target := max(int(len(faces) * keep), 120)) < len(faces):
            vertices, faces = fast_simplification.simplify(vertices, faces, target_count=target)
        if len(faces):
            shape.mesh(np.array(vertices, np.float32), np.array(faces, np.int32), _material(piece))
    return shape


def _material(piece: trimesh.Trimesh) -> Material:
    source: Any = getattr(piece.visual, "material", None)
    if getattr(source, "image", None) is not None:
        pixels = np.asarray(source.image.convert("RGB").resize((16, 16))).reshape(-1, 3) / 255
        red, green, blue = pixels.mean(0)
        return Material(red, green, blue, min(pixels.mean(1).std() / (pixels.mean() + 0.05), 0.4), 0, 15, 15, 15)
    return Material(*(source.main_color[:3] / 255)) if source else Material(0.6, 0.6, 0.6)
