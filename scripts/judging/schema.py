"""A release's schema, as the engine prints it. It has what provup's own copy leaves out, such as what is computed."""

import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from planning import no_cloud
from planning.batch import run_engine
from planning.releases import ENGINES, Release

Steps = tuple[str, ...]
PROVIDER = "provider"
DEEPEST_SEARCH = 10


class Form(Enum):
    VALUE = auto()
    BLOCK = auto()
    OBJECTS = auto()  # An argument with arguments of its own.
    EITHER = auto()  # A list or set of objects, which may also be written as blocks.


@dataclass(frozen=True)
class Field:
    raw: dict[str, Any]

    @cached_property
    def form(self) -> Form:
        if "block" in self.raw:
            return Form.BLOCK
        if "nested_type" in self.raw:
            return Form.OBJECTS
        return Form.EITHER if self.shape in ("list", "set") and self.raw["type"][1][0] == "object" else Form.VALUE

    @property
    def shape(self) -> str:
        """`string`, `list`, `single` and so on."""
        kind = self.raw.get("type") or self.raw.get("nested_type", self.raw).get("nesting_mode", "single")
        return str(kind if isinstance(kind, str) else kind[0])

    @cached_property
    def children(self) -> dict[str, "Field"]:
        if self.form is Form.EITHER:
            return {name: Field({"type": kind, "optional": not self.is_read_only}) for name, kind in self.raw["type"][1][1].items()}
        body = self.raw.get("block") or self.raw.get("nested_type") or {}
        return {name: Field(raw) for name, raw in (body.get("attributes", {}) | body.get("block_types", {})).items()}

    @property
    def is_required(self) -> bool:
        return bool(self.raw.get("required") or self.raw.get("min_items"))

    @property
    def is_read_only(self) -> bool:
        return not ("block" in self.raw or self.raw.get("required") or self.raw.get("optional"))

    @property
    def is_computed(self) -> bool:
        return bool(self.raw.get("computed"))

    @property
    def is_deprecated(self) -> bool:
        return bool(self.raw.get("block", self.raw).get("deprecated"))

    def at(self, path: Steps) -> "Field | None":
        field: Field | None = self
        for name in path:
            field = field.children.get(name) if field else None
        return field

    def walk(self, depth: int = DEEPEST_SEARCH) -> Iterator[tuple[Steps, "Field"]]:
        """All that is in it, the shallowest first."""
        level: list[tuple[Steps, Field]] = [((), self)]
        for _ in range(depth):
            level = [((*path, name), child) for path, field in level for name, child in field.children.items()]
            yield from level

    def matching(self, pattern: str) -> Iterator[Steps]:
        """The paths that a row's `path` stands for."""
        steps = tuple(pattern.split(".")) if pattern else ()
        if steps[:1] == ("**",):
            return (path for path, _ in self.walk() if path[1 - len(steps) :] == steps[1:])
        return iter([steps] if self.at(steps) else [])


class Schema:
    def __init__(self, release: Release) -> None:
        raw = json.loads(printed_schema(release))
        self.types = {PROVIDER: Field(raw["provider"])}
        for prefix, key in (("", "resource_schemas"), ("data.", "data_source_schemas")):
            self.types |= {prefix + name: Field(body) for name, body in raw.get(key, {}).items()}

    def at(self, kind: str, path: Steps = ()) -> Field | None:
        return self.types[kind].at(path) if kind in self.types else None

    def is_settable(self, kind: str, path: Steps) -> bool:
        return all((field := self.at(kind, path[:length])) and not field.is_read_only for length in range(1, len(path) + 1))

    def matching(self, pattern: str) -> list[str]:
        return [kind for kind in self.types if fnmatchcase(kind, pattern)] if "*" in pattern else [pattern]


def printed_schema(release: Release) -> str:
    kept = ENGINES / str(release) / "schema.json"
    if kept.exists() and kept.stat().st_mtime >= release.program.stat().st_mtime:
        return kept.read_text()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "main.tf").write_text(no_cloud.provider_block(release))
        done = run_engine(["providers", "schema", "-json"], Path(scratch), no_cloud.environment(release, Path(scratch, "home")))
    if done.returncode:
        sys.exit(f"{release} gave no schema: {done.stderr}")
    (schema,) = json.loads(done.stdout[done.stdout.index("{") :])["provider_schemas"].values()
    text = json.dumps(schema)
    with tempfile.NamedTemporaryFile("w", dir=kept.parent, delete=False) as partial:
        partial.write(text)
    Path(partial.name).replace(kept)
    return text
