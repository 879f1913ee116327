"""From the voxels' instance ids to points' labels, and to objects with their spheres and boxes. Runs on the host."""

import numpy as np

from ..cloud.gravity import GravityFrame
from ..geometry.boxes import Box, without_strays
from ..geometry.spheres import bounding_sphere
from ..results import DetectedObject, Detections
from ..util.arrays import Array
from ..util.jit import kernel
from .architecture import Architecture
from .decode import Decoded
from .whole_objects import down_to_floor, pooled_boxes, whole_object

_BOX_MARGIN = 0.01  # metres by which a voxel may lie outside its object's box and still shape the sphere


def detections_of(
    config: Architecture, decoded: Decoded, scan: int, points: slice, gravity_frame: GravityFrame, min_score: float
) -> Detections:
    """The objects of one `scan` of a batch, whose rows among all points are `points`."""
    scores = decoded.score[scan]
    kept = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= max(min_score, 0))]
    rank = np.full(len(scores), -1, np.int32)
    rank[kept] = np.arange(len(kept))
    instance, semantic, counts = _label_points(decoded.voxel_of_point[points], decoded.instance, decoded.semantic, rank)

    voxels = np.flatnonzero((decoded.instance >= 0) & (decoded.scan == scan))
    voxel_instance = decoded.instance[voxels]
    labels = decoded.label[scan, kept]
    spheres = decoded.spheres[scan, kept]
    codes = pooled_boxes(spheres, labels, decoded.opinions[scan])
    to_cloud = gravity_frame.inverse
    objects = []
    for number, index in enumerate(kept):
        label = config.classes[labels[number]]
        traits = config.traits[label]
        seen = decoded.position.take(voxels[voxel_instance == index], 0)
        sphere, box, front = _shape(config, label, spheres[number], codes[number], seen)
        if traits.stands_on_floor and gravity_frame.floor is not None:
            box = down_to_floor(box)
        detected = DetectedObject(
            label=label,
            score=float(scores[index]),
            center=gravity_frame.to_cloud(sphere[:3]),
            radius=float(sphere[3]),
            box=box.transformed(to_cloud),
            points=int(counts[number]),
            front=to_cloud[:3, :3] @ front if traits.has_front and front is not None else None,
        )
        objects.append(detected)
    return Detections(objects, instance, semantic, gravity_frame)


def _shape(
    config: Architecture, label: str, sphere: Array, code: Array, voxels: Array
) -> tuple[Array, Box, Array | None]:
    """An object's sphere, box and front, from the predicted sphere and box, and its voxels (M, 3)."""
    if len(voxels) == 0:
        return sphere, Box.upright(np.array([*sphere[:3], *[2 * sphere[3]] * 3, 0])), None
    seen = without_strays(voxels, _BOX_MARGIN)
    if config.class_head:  # steadier than the predicted sphere, and it does bound the voxels
        sphere = bounding_sphere(seen)
    if label in config.boxed_classes:
        return sphere, *whole_object(code, seen)
    return sphere, Box.around(voxels), None


@kernel
def _label_points(voxel_of_point: Array, instance: Array, semantic: Array, rank: Array) -> tuple[Array, Array, Array]:
    """Each point's object and class, and each object's count of points. `rank` numbers the spheres that are kept."""
    # Both answers in one word for each voxel; the first word is for invalid points.
    answers = np.full(len(instance) + 1, -1, np.int32)
    for voxel in range(len(instance)):
        answers[voxel + 1] = (rank[instance[voxel]] if instance[voxel] >= 0 else -1) << 16 | semantic[voxel]
    point_instance = np.empty(len(voxel_of_point), np.int32)
    point_label = np.empty(len(voxel_of_point), np.int32)
    counts = np.zeros((4, len(rank) + 1), np.int64)  # in turns, or each count would wait for the one before
    for point in range(len(voxel_of_point)):
        answer = answers[np.uint64(voxel_of_point[point] + 1)]
        point_instance[point] = answer >> 16
        point_label[point] = np.int16(answer)
        counts[point & 3, np.uint64((answer >> 16) + 1)] += 1
    return point_instance, point_label, counts.sum(0)[1:]
