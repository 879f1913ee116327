"""Every parameter of the pipeline: the detector's own, and the groups that the other packages declare."""

from dataclasses import dataclass, fields

from ..mapping.parameters import MapParameters
from ..navigation.parameters import NavigationParameters
from ..sensors.parameters import SensorParameters
from ..util.choices import ENGINES, MIN_SCORE
from ..util.parameters import Parameters, parameter


@dataclass(frozen=True)
class DetectorParameters(Parameters):
    weights: str = parameter("", "A weights file; empty for the shipped one.", live=False)
    image_model: str = parameter(
        "auto",
        "`auto` downloads the image model once; `none` uses points alone; or a folder that holds it.",
        live=False,
    )
    device: str = parameter("auto", "`auto`, `cpu`, `cuda` or `cuda:N`.", live=False)
    engine: str = parameter("auto", "What runs the network.", ("auto", *ENGINES), live=False)
    threads: int = parameter(0, "CPU threads for the network; 0 for half of the cores.", (0, 1024), live=False)
    min_score: float = parameter(MIN_SCORE, "Objects that score lower are left out.", (0.0, 1.0))
    classes: str = parameter("", "Classes to report, separated by commas; empty for all.")
    max_range: float = parameter(
        0.0, "Objects farther from the sensor are left out, in metres; 0 for no limit.", (0.0, 1000.0)
    )
    bbox: str = parameter(
        "sphere", "What `bbox` holds in `detections`: the sphere, or the tight box.", ("sphere", "box")
    )


@dataclass(frozen=True)
class Settings(NavigationParameters, MapParameters, DetectorParameters, SensorParameters):
    """All groups under one flat set of names, as ROS parameters and launch arguments have them."""


PARAMETER_TYPES: dict[str, type] = {declared.name: type(declared.default) for declared in fields(Settings)}
