"""Reads the YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep the last of two equal keys, so that a forgotten dash loses an item of a list."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise ValueError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        documents = [each for each in yaml.load_all(path.read_bytes(), _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        where = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path} is not valid YAML{where}: {error.problem}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if len(documents) > 1:  # an empty one follows the `---` that `ros2 topic echo` ends with
        raise InputError(f"{path} holds {len(documents)} YAML documents, parted by `---`, and may hold only one")
    return documents[0] if documents else None


def refuse_unknown_keys(where: Path | str, mapping: Any, known: tuple[str, ...]) -> None:
    """A misspelt key would otherwise leave a default in force, silently."""
    if not isinstance(mapping, dict):
        raise InputError(f"{where} must be a mapping with keys among {', '.join(known)}")
    if unknown := [key for key in mapping if key not in known]:
        raise InputError(f"{where} has the unknown key {unknown[0]!r}; the keys are {', '.join(known)}")
