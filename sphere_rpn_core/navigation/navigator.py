"""The outputs for navigation, under the present parameters."""

from collections.abc import Sequence

from ..mapping.snapshot import MappedObject, Snapshot
from ..sensors.frame import PosedFrame
from .approach import Approach, approach
from .keepout import Keepout, keepout, margins_from
from .obstacles import Surroundings, surroundings
from .parameters import NavigationParameters


class Navigator:
    def __init__(self, object_classes: Sequence[str]) -> None:
        self._classes = object_classes
        self.configure(NavigationParameters())

    def configure(self, params: NavigationParameters) -> None:
        """Takes all of the parameters, or raises InputError and takes none."""
        is_default = params.keepout_margins == NavigationParameters.keepout_margins
        # The default may name a class that a user's weights lack.
        self._margins = margins_from(params.keepout_margins, None if is_default else self._classes)
        self._params = params

    def surroundings(self, posed: PosedFrame) -> Surroundings | None:
        return surroundings(posed, self._params)

    def keepout(self, snapshot: Snapshot) -> Keepout:
        return keepout(snapshot.objects, self._margins, snapshot.robot, self._params.turning_radius)

    def approach(self, target: MappedObject, snapshot: Snapshot) -> Approach:
        return approach(target, snapshot.objects, snapshot.robot, self._params.turning_radius)
