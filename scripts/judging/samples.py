"""Values for the arguments under test: from samples.toml, or guessed from the name and the type."""

import re
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from planning import hcl
from planning.no_cloud import GUID

from .fixture import LATER, Origin, Reference, Resource
from .schema import Field, Schema, Steps

TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
FREE_TEXT = "sample"


def place(kind: str, path: Steps) -> str:
    return ".".join((kind, *path))


def matches(patterns: str, name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns.split())


def of_type(kind: Any, name: str) -> Any:
    if kind in ("bool", "number"):
        return {"bool": True, "number": 2}[kind]
    if isinstance(kind, str):
        return FREE_TEXT + re.sub(r"[^a-z]", "", name)[-12:]
    if kind[0] == "object":
        return {key: of_type(inner, key) for key, inner in kind[1].items()}
    return {"key": of_type(kind[1], name)} if kind[0] == "map" else [of_type(kind[1], name)]


def shaped(value: Any, field: Field) -> Any:
    """One value where a list of them is wanted becomes a list."""
    return [value] if field.shape in ("list", "set") and not isinstance(value, (list, hcl.Expression)) else value


def samples(kind: str, path: Steps, field: Field) -> list[Any]:
    """The likeliest first."""
    if field.children:
        return [LATER]
    for patterns, value in TABLE["values"].items():
        if matches(patterns, place(kind, path)) and field.shape != "bool":
            return [shaped(decoded(value), field)]
    return [True, False] if field.shape == "bool" else [of_type(field.raw["type"], path[-1])]


def decoded(value: Any) -> Any:
    if isinstance(value, str) and value.startswith("="):
        return LATER if value == "=later" else Reference(value[1:]) if ".other." in value else hcl.Expression(value[1:])
    if isinstance(value, str) and value.startswith("Microsoft."):
        return f"/subscriptions/{GUID(1)}/resourceGroups/sample/providers/{value}"
    return value


def add_written_settings(resource: Resource, path: Steps, schema: Schema) -> None:
    """What samples.toml has for this place, as far as the release has it."""
    for patterns, settings in TABLE["beside"].items():
        for other, value in settings.items() if matches(patterns, place(resource.kind, path)) or matches(patterns, resource.kind) else ():
            steps = tuple(other.split("."))
            present = resource.settings.get(steps)
            if value == "=absent":
                resource.remove(steps)
            elif schema.at(resource.kind, steps) and resource.allows(steps) and (present is None or present.origin is not Origin.ROW or steps != path):
                resource.add(steps, decoded(value), Origin.ROW)
