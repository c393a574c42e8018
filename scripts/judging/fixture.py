"""A small root of our own: a few resources with some arguments set, and all else that they require left unknown."""

import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any

from planning import hcl
from planning.examples import root_settings
from planning.releases import Release

from .rows import Case
from .schema import PROVIDER, Field, Form, Schema, Steps

LATER = hcl.Expression("var.later")  # A provider checks no unknown value, so most arguments need no sample.
READER = "terraform_data.reader"


class Reference(hcl.Expression):
    """`TYPE.other.NAME`. The fixture gets that resource."""

    @property
    def kind(self) -> str:
        return self.partition(".other.")[0]


class Origin(Enum):
    ROW = auto()  # The fixture is of no use with another value.
    GUESS = auto()  # Under test, so it should be known. The provider's errors may correct it.
    FILLER = auto()  # May become unknown.
    EXTRA = auto()  # May be left out.


@dataclass(frozen=True)
class Setting:
    value: Any  # Not used for what has arguments of its own.
    origin: Origin


@dataclass
class Resource:
    kind: str
    name: str
    settings: dict[Steps, Setting] = field(default_factory=dict)
    forbidden: set[Steps] = field(default_factory=set)
    as_argument: set[Steps] = field(default_factory=set)

    @property
    def address(self) -> str:
        return f"{self.kind}.{self.name}"

    def allows(self, path: Steps) -> bool:
        return not any(path[: len(other)] == other for other in self.forbidden)

    def add(self, path: Steps, value: Any = LATER, origin: Origin = Origin.FILLER) -> None:
        for length in range(1, len(path)):
            self.settings.setdefault(path[:length], Setting(LATER, Origin.FILLER))
        if path:
            self.settings[path] = Setting(value, origin)

    def remove(self, path: Steps) -> None:
        self.forbidden.add(path)
        self.settings = {other: setting for other, setting in self.settings.items() if self.allows(other)}

    def complete(self, old: Schema, new: Schema, holder: Steps = ()) -> None:
        """Adds what the old release requires, and what it takes of what the new one does."""
        parent = old.at(self.kind, holder)
        for name, child in parent.children.items() if parent else ():
            path = (*holder, name)
            successor = new.at(self.kind, path)
            is_needed = child.is_required or (successor and successor.is_required and not child.is_read_only and self.allows(path))
            if is_needed and path not in self.settings:
                self.add(path)
            if path in self.settings and child.children:
                self.complete(old, new, path)

    def members(self, holder: Steps, parent: Field) -> list[tuple[Steps, Field]]:
        return [(path, parent.children[path[-1]]) for path in self.settings if path[:-1] == holder and path[-1] in parent.children]

    def value(self, path: Steps, field: Field) -> Any:
        setting = self.settings[path]
        if not field.children or setting.value is not LATER:
            return setting.value
        written = dict.fromkeys(field.children) | {inner[-1]: self.value(inner, child) for inner, child in self.members(path, field)}
        return {"single": written, "map": {"key": written}}.get(field.shape, [written])

    def lines(self, holder: Steps, parent: Field) -> list[str]:
        lines = []
        for path, child in self.members(holder, parent):
            if child.form is Form.BLOCK or (child.form is Form.EITHER and path not in self.as_argument):
                lines += [f"{path[-1]} {{", *(f"  {line}" for line in self.lines(path, child)), "}"] * max(1, child.raw.get("min_items", 1))
            else:
                lines.append(f"{path[-1]} = {hcl.literal(self.value(path, child))}")
        return lines

    def text(self, schema: Schema) -> str:
        if self.kind == PROVIDER:
            header = f'provider "{self.name}"'
        elif self.kind.startswith("data."):
            header = f'data "{self.kind.removeprefix("data.")}" "{self.name}"'
        else:
            header = f'resource "{self.kind}" "{self.name}"'
        return f"{header} {{\n" + "".join(f"  {line}\n" for line in self.lines((), schema.types[self.kind])) + "}\n"


class Purpose(Enum):
    CASE = auto()
    CONTROL = auto()  # The same resource without what is under test.
    TWIN = auto()  # A row's code in a type that is like one of its own, and that it does not list.


@dataclass(eq=False)
class Fixture:
    purpose: Purpose
    cases: list[Case]
    path: Steps  # What is under test.
    subject: Resource
    others: list[Resource] = field(default_factory=list)
    reads: str | None = None  # An expression, which the reader takes.

    @property
    def resources(self) -> list[Resource]:
        return [self.subject, *self.others]

    def copy(self) -> "Fixture":
        return Fixture(self.purpose, self.cases, self.path, copy.deepcopy(self.subject), copy.deepcopy(self.others), self.reads)

    def text(self, old: Schema, new: Schema) -> str:
        for resource in self.resources:
            resource.complete(old, new)
        reader = f'resource "terraform_data" "reader" {{\n  input = {self.reads}\n}}\n' if self.reads else ""
        return "".join(resource.text(old) for resource in self.resources) + reader

    def write(self, root: Path, release: Release, old: Schema, new: Schema) -> Path:
        root.mkdir(parents=True, exist_ok=True)
        (root / "main.tf").write_text(self.text(old, new))
        (root / "settings.tf").write_text(root_settings(release) + 'variable "later" {}\n')
        if release.provider == "helm":  # It reads the chart for a plan.
            (root / "Chart.yaml").write_text("apiVersion: v2\nname: sample\nversion: 1.0.0\n")
        return root
