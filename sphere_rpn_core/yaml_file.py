"""Reads the YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from .errors import InputError


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def refuse_unknown_keys(where: Path | str, mapping: Any, known: tuple[str, ...]) -> None:
    """A misspelt key would otherwise leave a default in force, silently."""
    if not isinstance(mapping, dict):
        raise InputError(f"{where} must be a mapping with keys among {', '.join(known)}")
    if unknown := [key for key in mapping if key not in known]:
        raise InputError(f"{where} has the unknown key {unknown[0]!r}; the keys are {', '.join(known)}")
