"""Whether two tracks are one object: parts that were first seen apart, or one surface under two classes."""

from .surface import share_near, spacing_for
from .track import Track
from .track_table import probes_of

_SHARED = 0.6  # of one track's points that lie on the other's surface, or in its box
_BOX_MARGIN = 0.05  # metres
_LOOKS_AS_ONE = 3  # that are needed to join two parts


def is_fragment(part: Track, whole: Track) -> bool:
    """Whether a tentative track is only a piece of a confirmed one, or that one under another class."""
    ours, theirs = part.estimate, whole.estimate
    if theirs.box.holds(probes_of(ours.surface.points), _BOX_MARGIN).mean() < _SHARED:
        return False
    as_one, as_two = _looks(part, whole)
    if theirs.could_be(ours.label) and as_one >= as_two:
        return True
    return _share_on(part, whole) > _SHARED


def are_one(first: Track, second: Track, max_width: float | None) -> bool:
    """For two confirmed tracks. A sink in a counter stays a sink, however often the detector overlooks it."""
    ours, theirs = first.estimate, second.estimate
    as_one, as_two = _looks(first, second)
    if (ours.is_edited and theirs.is_edited) or as_one <= as_two:
        return False
    if min(_share_on(first, second), _share_on(second, first)) > _SHARED:
        return True
    if as_one < _LOOKS_AS_ONE or not (ours.could_be(theirs.label) or theirs.could_be(ours.label)):
        return False
    return max_width is None or ours.joined(theirs).box.size[:2].max() < max_width


def _looks(first: Track, second: Track) -> tuple[int, int]:
    """How often one detection covered both, and how often each had its own."""
    ours = first.company.get(second.estimate.id, (0, 0))
    theirs = second.company.get(first.estimate.id, (0, 0))
    return ours[0] + theirs[0], max(ours[1], theirs[1])


def _share_on(part: Track, whole: Track) -> float:
    probes = probes_of(part.estimate.surface.points)
    return share_near(probes, whole.estimate.surface.points, spacing_for(part.estimate.box))
