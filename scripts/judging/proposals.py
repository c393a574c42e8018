"""Proposes fixtures for a case. Those that the old release rejects, or that the row does not apply to, drop out later."""

import re
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from .fixture import LATER, Fixture, Origin, Purpose, Reference, Resource
from .rows import RESPELLINGS, Case, listed, literals, resolve
from .samples import add_written_settings, samples, shaped
from .schema import PROVIDER, Field, Form, Schema, Steps

PATHS_FOR_A_WILDCARD = 2
COMBINATIONS = 16
ABSENT = object()
SIBLING = re.compile(r'sibling\(([\w.]+), "([\w.]+)\.(\w+)"')
OPERAND = re.compile(r"(?<![\w.\"])(?:value|old|resource)(?:\.[a-z]\w*|\[\*\])*(?!\w)")


def other_case(word: Any) -> Any:
    return word if not isinstance(word, str) else word.upper() if word == word.lower() else word.lower()


def operand_path(operand: str, path: Steps) -> Steps:
    start, *steps = operand.replace("[*]", "").split(".")
    return (*{"value": path, "old": path[:-1], "resource": ()}[start], *steps)


class Proposer:
    def __init__(self, provider: str, old: Schema, new: Schema) -> None:
        self.provider = provider
        self.old = old
        self.new = new

    def resource(self, kind: str, name: str, place: Steps) -> Resource:
        resource = Resource(kind, self.provider if kind == PROVIDER else name)
        add_written_settings(resource, place, self.old)
        return resource

    def with_what_it_refers_to(self, fixture: Fixture) -> Fixture:
        pending = fixture.resources
        while pending:
            for setting in pending.pop().settings.values():
                if isinstance(setting.value, Reference) and all(setting.value.kind != each.kind for each in fixture.others):
                    fixture.others.append(self.resource(setting.value.kind, "other", ()))
                    pending.append(fixture.others[-1])
        return fixture

    def control(self, kind: str, holder: Steps) -> Fixture:
        fixture = Fixture(Purpose.CONTROL, [], holder, self.resource(kind, "this", holder))
        fixture.subject.add(holder)
        return fixture

    def paths(self, case: Case, kind: str) -> list[Steps]:
        """Where the row's path is in this type. What is missing has its new name, and only its block has to be there."""
        if kind not in self.old.types:
            return []
        if case.row.is_about_missing and "." not in case.path:
            return [(case.path,)]
        if case.row.is_about_missing:
            holders, _, name = case.path.rpartition(".")
            found = (path for path in self.new.types.get(kind, self.old.types[kind]).matching(case.path)) if holders == "**" else ()
            return list(islice(found or ((*path, name) for path in self.old.types[kind].matching(holders)), PATHS_FOR_A_WILDCARD))
        return list(islice(self.old.types[kind].matching(case.path), PATHS_FOR_A_WILDCARD))

    def fixtures(self, case: Case, kind: str, purpose: Purpose) -> Iterator[Fixture]:
        only = case.row.keys.get("only")
        for path in self.paths(case, kind):
            base = self.surroundings(case, kind, path, purpose)
            field = self.old.at(kind, path)
            is_settable = field is not None and self.old.is_settable(kind, path)
            if case.row.is_about_missing or (is_settable and only not in ("read", "indexed", "unindexed") and case.row.verb != "read"):
                yield from self.writing(base, case)
            is_followed = "read" in case.row.keys or case.row.verb in ("rename", "hoist", "retype") or case.row.keys.get("becomes") == "object"
            if is_followed and field and kind != PROVIDER and only not in ("written", "block", "argument") and purpose is Purpose.CASE:
                if is_settable and path != ("id",):
                    yield self.reading(next(self.writing(base, case), base), case)
                if not is_settable or path == ("id",) or case.row.verb == "read":
                    yield self.reading(self.with_operands(base, case), case)

    def with_operands(self, base: Fixture, case: Case) -> Fixture:
        fixture = base.copy()
        for operand in OPERAND.findall(case.row.keys.get("when", "")):
            if self.old.is_settable(case.kind, place := operand_path(operand, base.path)) and place not in base.subject.settings:
                fixture.subject.add(place, samples(case.kind, place, self.old.at(case.kind, place))[0], Origin.GUESS)
        return fixture

    def surroundings(self, case: Case, kind: str, path: Steps, purpose: Purpose) -> Fixture:
        keys, holder = case.row.keys, path[:-1]
        subject = self.resource(kind, "this", path)
        for other in [*keys.get("without", []), *case.destinations]:
            place = resolve(holder, other)
            if place != path[: len(place)] and not (place in subject.settings and other not in keys.get("without", [])):
                subject.remove(place)
        if case.row.is_about_missing:
            subject.remove(path)
        if self.old.is_settable(kind, holder):
            subject.add(holder)
        for other in (resolve(holder, name) for name in keys.get("with", [])):
            if (field := self.old.at(kind, other)) and other not in subject.settings:
                subject.add(other, samples(kind, other, field)[0], Origin.FILLER)
        for other in (resolve(holder, name) for name in keys.get("drop", [])):
            if self.old.is_settable(kind, other) and other not in subject.settings:
                subject.add(other, LATER, Origin.EXTRA)
        others = [self.resource(other, "other", ()) for other in listed(keys.get("beside"))[:1] if other in self.old.types]
        return Fixture(purpose, [case], path, subject, others)

    def choices(self, case: Case, kind: str, path: Steps, is_subject: bool) -> list[tuple[Any, Origin]]:
        """The values worth trying for the argument under test, or for one that a template uses."""
        keys, field = case.row.keys, self.old.types[kind].at(path)
        assert field
        if is_subject and case.row.verb in RESPELLINGS:
            wanted = keys.get("values") or [other_case(word) for word in keys.get("spellings", keys.get("accepts"))]
            return [(shaped(word, field), Origin.ROW) for word in wanted]
        if is_subject and "rejects" in keys:
            return [(shaped(word, field), Origin.ROW) for word in keys["rejects"]]
        choices = [(value, Origin.GUESS if is_subject else Origin.FILLER) for value in samples(kind, path, field)]
        words = [word for template in case.row.templates if is_subject or path[-1] in template for word in literals(template)]
        if field.shape == "string" and case.row.verb != "retype":
            choices += [(word, Origin.ROW) for word in dict.fromkeys(words)]
        if re.search(r"length\([\w.]+\) == 0", keys.get("when", "")) and field.shape in ("list", "set") and field.form is not Form.BLOCK:
            choices.append(([], Origin.ROW))
        if field.shape == "number" and "when" in keys:
            choices += [(int(digits), Origin.ROW) for digits in dict.fromkeys(re.findall(r"(?<![\w\"])\d+\b", keys["when"]))]
        choices += [(shaped(value, field), Origin.ROW) for value in keys.get("harmless", []) if is_subject and field.shape != "bool"]
        is_optional = not is_subject and not field.is_required and path[-1] not in keys.get("with", [])
        return choices + [(ABSENT, Origin.ROW)] * (is_optional and "when" in keys)

    def writing(self, base: Fixture, case: Case) -> Iterator[Fixture]:
        kind, path, row = base.subject.kind, base.path, case.row
        base = base.copy()
        if row.keys.get("only") == "argument":
            base.subject.as_argument.add(path)
        places = [] if row.is_about_missing or not path else [path]
        if row.verb == "split":
            places = [tuple(each.split(".")) for each in row.paths]
        places += [operand_path(operand, path) for template in row.templates for operand in OPERAND.findall(template)]
        is_about_values = row.verb in RESPELLINGS or "rejects" in row.keys
        options = {
            place: self.choices(case, kind, place, place == path)
            for place in places
            if self.old.is_settable(kind, place) and base.subject.allows(place) and (place not in base.subject.settings or (place == path and is_about_values))
        }
        for operand, other, attribute in SIBLING.findall(" ".join(row.templates)):
            place = operand_path(operand, path)
            if other in self.old.types and not isinstance(options.get(place, [(None,)])[0][0], Reference):
                options[place] = [(Reference(f"{other}.other.{attribute}"), Origin.ROW)]
                if "when" in row.keys and (field := self.old.at(kind, place)):  # It may be about any other value.
                    options[place].append((samples(kind, place, field)[0], Origin.GUESS))
        combinations = list(product(*options.values()))
        if len(options) > 1 and "when" not in row.keys:  # Each value once, and not each pair of them.
            combinations = [tuple(each[min(index, len(each) - 1)] for each in options.values()) for index in range(max(map(len, options.values())))]
        for number, combination in enumerate(combinations if len(options) == 1 else combinations[:COMBINATIONS]):
            fixture = base.copy()
            for place, (value, origin) in zip(options, combination):
                if value is ABSENT:
                    fixture.subject.remove(place)
                else:
                    fixture.subject.add(place, value, origin)
            yield fixture
            if number == 0 and row.verb in ("rename", "becomes", "hoist", "retype", "split") and self.old.types[kind].at(path).children:
                yield from self.fuller(fixture, case)

    def fuller(self, plain: Fixture, case: Case) -> Iterator[Fixture]:
        """A block with a sample in each of its arguments, and a split with what each of its `then` rows is about."""
        kind = plain.subject.kind
        full = plain.copy()
        for name, child in self.old.types[kind].at(plain.path).children.items():
            path = (*plain.path, name)
            is_wanted = not (child.is_read_only or child.children or child.is_deprecated or path in (("id",), ("tags_all",)))
            if is_wanted and path not in full.subject.settings and full.subject.allows(path):
                full.subject.add(path, samples(kind, path, child)[0], Origin.FILLER if child.is_required else Origin.EXTRA)
        yield full
        for keys in case.row.keys.get("split", {}).get("then", []):
            for pattern in [*keys.get("rename", []), *listed(keys.get("path"))]:
                for path in self.old.types[kind].matching(pattern):
                    field = self.old.types[kind].at(path)
                    for value in samples(kind, path, field) if field and not field.is_read_only else ():
                        fixture = full.copy()
                        fixture.subject.add(path, value, Origin.FILLER)
                        yield fixture

    def reading(self, base: Fixture, case: Case) -> Fixture:
        fixture, only = base.copy(), case.row.keys.get("only")
        field: Field = self.old.types[base.subject.kind]
        expression = base.subject.address
        for number, name in enumerate(base.path, 1):
            field = field.children[name]
            expression += f".{name}"
            if number < len(base.path):
                expression += {"list": "[0]", "set": "[*]"}.get(field.shape, "")
        if only == "indexed" or (field.shape == "list" and field.children and case.row.verb != "read" and only != "unindexed"):
            expression += "[0]"
        if field.children and (expression.endswith("[0]") or field.shape == "single" or only == "unindexed"):
            leaves = [name for name, child in field.children.items() if not child.children and not child.is_deprecated]
            leaves.sort(key=lambda name: not field.children[name].is_required)
            expression += f".{(leaves or list(field.children))[0]}"
        fixture.reads = expression
        return fixture
