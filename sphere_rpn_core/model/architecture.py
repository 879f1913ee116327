"""The shape of a network, as stored in its weights file."""

from dataclasses import dataclass, replace

from ..classes import BACKGROUND_CLASSES, OBJECT_CLASSES, Traits, default_traits


@dataclass(frozen=True)
class Architecture:
    voxel_size: float  # metres
    widths: tuple[int, ...]  # of the ResNet at each level; multiples of 32, like `pyramid`
    blocks: tuple[int, ...]  # residual blocks at each level
    pyramid: tuple[int, ...]  # widths of P0, P1, ...
    sphere_levels: tuple[int, ...]  # where spheres are predicted; one past the ResNet is an extra level, such as P6
    base_radii: tuple[float, ...]  # metres, for each of those levels
    radius_edges: tuple[float, ...]  # metres; an object is assigned to a level by its radius
    # The paper's method has none of these three.
    rich_input: bool = False  # height, place in the voxel and texture, besides color
    deep_pyramid: bool = False  # a convolution and a ReLU at every step of the top-down path
    class_head: bool = False  # a class for each sphere, a vote for each voxel, and the soft merge
    object_classes: tuple[str, ...] = OBJECT_CLASSES
    background_classes: tuple[str, ...] = BACKGROUND_CLASSES

    @property
    def classes(self) -> tuple[str, ...]:
        return self.object_classes + self.background_classes

    @property
    def traits(self) -> dict[str, Traits]:
        return {name: default_traits(name) for name in self.object_classes}

    @property
    def levels(self) -> int:
        return max(len(self.widths), self.sphere_levels[-1] + 1)

    def with_classes(self, objects: tuple[str, ...], background: tuple[str, ...]) -> "Architecture":
        return replace(self, object_classes=objects, background_classes=background)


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
    ),
}
