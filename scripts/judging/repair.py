"""Mends a fixture from what the old release says is wrong with it."""

import re
from typing import Any

from planning.batch import Error

from .fixture import LATER, Fixture, Origin, Resource
from .samples import shaped
from .schema import Schema, Steps

VALUES_OF_A_LIST = 6
NEEDS = re.compile(r"(one|all) of `([^`]+)` must be specified|(?:one|all) (?:attribute )?(?:out )?of \[([^]]+)\] must be (?:specified|configured)", re.I)
REQUIRED = re.compile(r'The argument "([\w.]+)" is required|"([\w.]+)": required field is not set|Block ([\w.\[\]]+) must have a configuration')
CONFLICT = re.compile(r"conflicts with|only one of|cannot be specified when|can't configure a value|cannot be set|Invalid or unknown key|unconfigurable", re.I)
ONE_OF = re.compile(r"(?:to be one of|must be one of:?|Valid Values:|to be one of the following:?) \[([^]]*)\]", re.I)
AT_LEAST = re.compile(r"(?:in the range \(|to be at least \(|must be at least |must be between )(-?\d+)")
EXAMPLE_ID = re.compile(r"> (/\S+)")


def steps_of(name: str) -> Steps:
    return tuple(step for step in re.split(r"[.\[\]]+", name.strip()) if step and not step.isdigit())


def is_named(path: Steps, resource: Resource, error: Error) -> bool:
    value = resource.settings[path].value
    one = value[0] if isinstance(value, list) and value else value
    if re.match(rf"\s*{path[-1]} = ", error.code):
        return True
    is_at_a_block = " = " not in error.code or "{" in error.code
    return is_at_a_block and bool(re.search(rf"\b{path[-1]}\b", str(error)) or (isinstance(one, str) and len(one) > 5 and one in str(error)))


def offered_values(message: str) -> list[Any]:
    if found := ONE_OF.search(message):
        words = re.findall(r'"([^"]*)"', found[1]) or found[1].split()
        return [int(word) if word.isdigit() and '"' not in found[1] else word for word in words if word]
    if found := AT_LEAST.search(message):
        return [] if "length" in message else [int(found[1])]
    return EXAMPLE_ID.findall(message)[:1]


class Repairer:
    def __init__(self, old: Schema, new: Schema) -> None:
        self.old = old
        self.new = new

    def mended(self, fixture: Fixture, errors: list[Error]) -> list[Fixture]:
        """Nothing if it cannot be mended. Several if the provider lists the values that the argument under test may have."""
        result = fixture.copy()
        alternatives: list[Any] = []
        for error in errors:
            resource = next((each for each in result.resources if each.address == error.address), None)
            if resource and not self.add_missing(resource, str(error)):
                offered = self.correct(resource, error, fixture)
                if offered is None:
                    return []
                alternatives = offered or alternatives
        if result.resources == fixture.resources:
            return []
        variants = [result]
        for value in alternatives[1:VALUES_OF_A_LIST]:
            variants.append(result.copy())
            variants[-1].subject.add(fixture.path, value, Origin.ROW)
        return variants

    def add_missing(self, resource: Resource, message: str) -> bool:
        if found := NEEDS.search(message):
            paths = [steps_of(name) for name in (found[2] or found[3]).split(",")]
        elif found := REQUIRED.search(message):
            paths = [steps_of(found[1] or found[2] or found[3])]
        else:
            return False
        usable = [path for path in paths if self.old.at(resource.kind, path) and resource.allows(path)]
        if found[1] != "all":
            if any(path in resource.settings for path in usable):
                return True
            usable = sorted(usable, key=lambda path: (not self.new.at(resource.kind, path), bool(self.old.at(resource.kind, path).children)))[:1]
        for path in usable:
            if path not in resource.settings:
                resource.add(path)
        return True

    def correct(self, resource: Resource, error: Error, fixture: Fixture) -> list[Any] | None:
        """The values that the argument under test may have, if the error lists them. None if the row's own value is refused."""
        message = str(error)
        if CONFLICT.search(message):
            named = [path for path in resource.settings if re.search(rf"\b{path[-1]}\b", f"{message} {error.code}")]
            loose = [path for path in named if resource.settings[path].origin in (Origin.FILLER, Origin.EXTRA) and path != fixture.path[: len(path)]]
            loose = [path for path in loose if not self.old.at(resource.kind, path).is_required]
            is_settled = any(not resource.allows(steps_of(word)) for word in re.findall(r"[\w.]+", message) if steps_of(word))
            if loose and not is_settled:
                resource.remove(max(loose, key=lambda path: (resource.settings[path].origin is Origin.EXTRA, len(path))))
            return []
        known = [path for path, setting in resource.settings.items() if setting.value is not LATER and is_named(path, resource, error)]
        for path in sorted(known, key=lambda path: resource.settings[path].origin is Origin.ROW)[:1]:
            origin, field = resource.settings[path].origin, self.old.at(resource.kind, path)
            if origin is Origin.ROW or not field:
                return None
            if offered := [shaped(value, field) for value in offered_values(message)]:
                resource.add(path, offered[0], origin)
                return offered if origin is Origin.GUESS and fixture.cases[0].row.verb == "set" and not fixture.reads else []
            if origin is Origin.EXTRA:
                resource.remove(path)
            elif origin is Origin.FILLER or fixture.reads or fixture.cases[0].row.verb in ("delete", "split"):
                resource.add(path, LATER, origin)
        return []
