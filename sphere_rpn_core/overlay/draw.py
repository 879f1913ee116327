"""A view's picture with each object's mask, box and name drawn on it."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from ..classes import color_of
from ..geometry.boxes import Box
from ..geometry.downsample import odd_stride
from ..geometry.rigid import transform_points
from ..results import DetectedObject, Detections
from ..util.arrays import Array
from ..vision.picture import Picture, Pinhole, picture_of
from .layout import place_names

_LONG_SIDE = (640, 1280)  # pixels; a smaller picture is enlarged, so that its names can be read
_MASK_CELLS = 20_000  # at most, in the grid that the points' instance ids are gathered on
_POINTS_PER_CELL = 2
_HOLE_CELLS = 2  # a cell without a point takes the id of one that is this near
_MASK_OPACITY = 85  # of 255
_BOX_OPACITY = {True: 255, False: 90}  # by whether the edge is on the camera's side of the box
_SUPERSAMPLING = 2  # Pillow draws lines without antialiasing
_NEAR_PLANE = 0.05  # metres
_FONT_SHARE = 1 / 40  # of the picture's long side
_LUMA = np.array([0.299, 0.587, 0.114])
_LIGHT_COLOR = 140  # a name on a lighter colour is black, and on a darker one white
_HALF_BRIGHT_RANGE = 5.0  # metres, in the grey picture of a cloud without colour
_UNSEEN = -2  # a cell without a point; -1 is a point of no object


def draw_overlay(xyz: Array, rgb: Array | None, found: Detections, picture: Picture | None = None) -> Array | None:
    """(height, width, 3) uint8, turned upright. None if the cloud is not one camera's view.

    `xyz` and `rgb` are what `found` was detected in. `picture` is the camera's own image, if there is one.
    """
    picture = picture or picture_of(xyz, rgb, found.gravity_frame)
    picture = picture or picture_of(xyz, _shaded_by_range(xyz), found.gravity_frame)
    if picture is None:
        return None
    picture = _at_readable_size(picture.upright(found.up))
    image = Image.fromarray(picture.pixels)
    if found.objects:
        tops = _draw_masks(image, _instance_grid(picture, xyz, found.instance), found.objects)
        _draw_boxes(image, picture, found.objects)
        _draw_names(image, {found.objects[index]: top for index, top in tops.items()})
    return np.asarray(image)


def _shaded_by_range(xyz: Array) -> Array:
    ranges = np.nan_to_num(np.linalg.norm(xyz, axis=1), nan=np.inf)
    grey = np.where(ranges > 0, 255 * 0.5 ** (ranges / _HALF_BRIGHT_RANGE), 0).clip(1)
    return np.repeat(grey.astype(np.uint8)[:, None], 3, axis=1)


def _at_readable_size(picture: Picture) -> Picture:
    height, width, _ = picture.pixels.shape
    scale = np.clip(max(width, height), *_LONG_SIDE) / max(width, height)
    image = Image.fromarray(picture.pixels).resize((round(width * scale), round(height * scale)))
    fx, fy, cx, cy = picture.camera
    camera = Pinhole(fx * scale, fy * scale, (cx + 0.5) * scale - 0.5, (cy + 0.5) * scale - 0.5)
    return Picture(np.asarray(image), camera, picture.to_camera)


def _instance_grid(picture: Picture, xyz: Array, instance: Array) -> Array:
    """The object in each cell of a coarse grid over the picture, or a negative number."""
    height, width, _ = picture.pixels.shape
    cells = min(_MASK_CELLS, len(xyz) / _POINTS_PER_CELL)
    shape = np.ceil(np.array([width, height]) * np.sqrt(cells / (width * height))).astype(int)
    step = odd_stride(len(xyz), about=_POINTS_PER_CELL * _MASK_CELLS)
    with np.errstate(invalid="ignore"):  # of points without depth
        places = (picture.project(xyz[::step]) + 0.5) * shape / (width, height)
    inside = ((places >= 0) & (places < shape)).all(1)
    columns, rows = places[inside].astype(int).T
    grid = np.full(shape[::-1], _UNSEEN)
    grid[rows, columns] = instance[::step][inside]
    distance, nearest = ndimage.distance_transform_cdt(grid == _UNSEEN, return_indices=True)
    return np.where(distance <= _HOLE_CELLS, grid[tuple(nearest)], _UNSEEN)


def _draw_masks(image: Image.Image, grid: Array, objects: Sequence[DetectedObject]) -> dict[int, tuple[float, float]]:
    """Returns the top of each mask that shows, by its object's index."""
    scale = np.divide(image.size, grid.shape[::-1])
    outline = max(image.size) / _LONG_SIDE[0]  # pixels
    tops = {}
    for index, window in enumerate(ndimage.find_objects(grid + 1)):
        if window is None:
            continue
        cells = np.pad(grid[window] == index, 1)
        corner = np.array([window[1].start, window[0].start]) - 1
        size = (np.array(cells.shape[::-1]) * scale).round().astype(int)
        smooth = Image.fromarray(cells.astype(np.uint8) * 255).filter(ImageFilter.GaussianBlur(0.8))
        # The blurred edge is a ramp a few cells wide, so a narrow band of its values makes a smooth outline.
        band = 110 * outline / scale[0]
        ramp = np.interp(np.arange(256), 128 + band * np.array([-1, -0.3, 0.3, 1]), [0, 230, 230, _MASK_OPACITY])
        opacity = smooth.resize(tuple(size), Image.Resampling.BILINEAR).point(ramp.astype(int).tolist())
        image.paste(color_of(objects[index].label), tuple((corner * scale).round().astype(int).tolist()), opacity)
        tops[index] = tuple((corner + _top_of(cells)) * scale)
    return tops


def _top_of(mask: Array) -> Array:
    """The column and row of the mask's upper edge over its middle, where stray cells do not draw it away."""
    columns = np.sort(np.nonzero(mask)[1])
    column = columns[len(columns) // 2]
    return np.array([column + 0.5, mask[:, column].argmax()])


def _draw_boxes(image: Image.Image, picture: Picture, objects: Sequence[DetectedObject]) -> None:
    layer = Image.new("RGBa", (image.width * _SUPERSAMPLING, image.height * _SUPERSAMPLING))
    pen = ImageDraw.Draw(layer)
    width = round(1.5 * _SUPERSAMPLING * max(image.size) / _LONG_SIDE[0])
    camera = np.linalg.inv(picture.to_camera)[:3, 3]
    lines = []
    for detected in objects:
        edges = detected.box.edges()
        ends = (picture.project(_cut_at_near_plane(edges, picture).reshape(-1, 3)) + 0.5) * _SUPERSAMPLING
        for line, in_front in zip(ends.reshape(-1, 4), _faces_camera(detected.box, edges, camera), strict=True):
            if np.isfinite(line).all():
                lines.append((_BOX_OPACITY[in_front], color_of(detected.label), line.tolist()))
    for opacity, color, line in sorted(lines):
        pen.line(line, (*(channel * opacity // 255 for channel in color), opacity), width)
    layer = layer.reduce(_SUPERSAMPLING)
    image.paste(layer, mask=layer)


def _cut_at_near_plane(edges: Array, picture: Picture) -> Array:
    """(12, 2, 3) edges without their parts behind the camera. An edge that lies wholly behind it stays there."""
    depth = transform_points(picture.to_camera, edges.reshape(-1, 3))[:, 2].reshape(-1, 2, 1) - _NEAR_PLANE
    is_cut = (depth < 0) & (depth[:, ::-1] > 0)
    share = np.divide(depth, depth - depth[:, ::-1], out=np.zeros_like(depth), where=is_cut)
    return np.asarray(edges + share * (edges[:, ::-1] - edges))


def _faces_camera(box: Box, edges: Array, camera: Array) -> Array:
    """(12,) whether each edge borders a face that the camera sees."""
    sides = np.round((edges.mean(1) - box.center) @ box.rotation / (box.size / 2))
    return np.asarray((sides * ((camera - box.center) @ box.rotation) > box.size / 2).any(1))


def _draw_names(image: Image.Image, tops: dict[DetectedObject, tuple[float, float]]) -> None:
    font_size = round(max(image.size) * _FONT_SHARE)
    font = _font(font_size)
    texts = [f"{detected.label} {detected.score:.0%}" for detected in tops]
    sizes = np.array([(font.getlength(text) + 0.7 * font_size, 1.35 * font_size) for text in texts]).reshape(-1, 2)
    anchors = np.reshape(list(tops.values()), (-1, 2))
    centers = place_names(anchors - sizes * (0, 0.5), sizes, image.size)
    pen = ImageDraw.Draw(image)
    for detected, anchor, center in zip(tops, anchors, centers, strict=True):
        pen.line([*anchor, *center], color_of(detected.label), width=font_size // 7)
    for detected, text, center, size in zip(tops, texts, centers, sizes, strict=True):
        color = color_of(detected.label)
        pen.rounded_rectangle([*(center - size / 2), *(center + size / 2 - 1)], font_size // 4, color, "black")
        pen.text(tuple(center), text, "black" if _LUMA @ color > _LIGHT_COLOR else "white", font, anchor="mm")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
