"""The configuration of a network, as stored in its weights file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..classes import CLASSES, OBJECT_CLASSES, ClassTable, Traits, traits_by_name


@dataclass(frozen=True)
class Architecture(ClassTable):
    voxel_size: float  # metres
    widths: tuple[int, ...]  # of the ResNet at each level; multiples of 32, like `pyramid`
    blocks: tuple[int, ...]  # residual blocks at each level
    pyramid: tuple[int, ...]  # widths of P0, P1, ...
    sphere_levels: tuple[int, ...]  # where spheres are predicted; one past the ResNet is an extra level, such as P6
    base_radii: tuple[float, ...]  # metres, for each of those levels
    radius_edges: tuple[float, ...]  # metres; an object is assigned to a level by its radius
    # The paper's method has none of these four.
    rich_input: bool = False  # height, place in the voxel and texture, besides color
    deep_pyramid: bool = False  # a convolution and a ReLU at every step of the top-down path
    class_head: bool = False  # a class for each sphere, a vote for each voxel, and the soft merge
    boxed_classes: tuple[str, ...] = ()  # those whose whole box and front it was trained to predict
    classes: tuple[str, ...] = CLASSES
    traits: Mapping[str, Traits] = field(default_factory=lambda: traits_by_name(OBJECT_CLASSES))

    @property
    def box_head(self) -> bool:
        return bool(self.boxed_classes)

    @property
    def levels(self) -> int:
        return max(len(self.widths), self.sphere_levels[-1] + 1)

    def with_classes(
        self, classes: Sequence[str], traits: Mapping[str, Traits], boxed_classes: Sequence[str] = ()
    ) -> "Architecture":
        return replace(self, classes=tuple(classes), traits=dict(traits), boxed_classes=tuple(boxed_classes))


ARCHITECTURES = {
    "paper": Architecture(
        voxel_size=0.02,
        widths=(32, 32, 64, 128, 256, 256),
        blocks=(1, 1, 2, 2, 1, 1),
        pyramid=(64, 128, 256, 256, 256, 256),
        sphere_levels=(2, 3, 4, 5, 6),
        base_radii=(0.2, 0.4, 0.8, 1.6, 3.2),
        radius_edges=(0.4, 0.8, 1.6, 3.2),
    ),
    "default": Architecture(
        voxel_size=0.05,
        widths=(32, 64, 96, 128, 128),
        blocks=(1, 1, 2, 2, 1),
        pyramid=(32, 64, 96, 96, 96),
        sphere_levels=(2, 3),
        base_radii=(0.45, 1.0),
        radius_edges=(0.8,),
        rich_input=True,
        deep_pyramid=True,
        class_head=True,
        boxed_classes=OBJECT_CLASSES,
    ),
}
