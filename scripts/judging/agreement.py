"""Whether the plans before and after a safe fix ask for the same."""

import json
from collections.abc import Iterator
from typing import Any

from planning.batch import UNKNOWN, Outcome
from planning.differences import Difference, Kind, differences, objects, plain

from .fixture import LATER, READER, Purpose
from .rows import RESPELLINGS, Case, resolve
from .samples import FREE_TEXT
from .schema import Steps
from .trial import Trial


def planned(outcome: Outcome | None) -> Any:
    """The resource under test, whatever its type has become."""
    return next((values for address, values in outcome.values.items() if address.endswith(".this")), {}) if outcome else {}


def values_at(value: Any, path: Steps) -> list[Any]:
    if not path or value == UNKNOWN:
        return [value]
    if isinstance(value, list):
        return [found for item in value for found in values_at(item, path)]
    return values_at(value[path[0]], path[1:]) if isinstance(value, dict) and path[0] in value else []


def values_named(value: Any, name: str) -> Iterator[Any]:
    """At any depth, since other rows may move or rename the blocks around it."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        if key == name:
            yield item
        yield from values_named(item, name)


def canonical(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: canonical(item) for key, item in sorted(value.items()) if plain(item)}
    return [canonical(item) for item in value] if isinstance(value, list) and value else plain(value)


def changes(old: Any, new: Any) -> list[Difference]:
    return [each for each in differences(old, new) if each.kind is Kind.CHANGED]


def is_announced(trial: Trial, *names: str) -> bool:
    return any(finding.fix != "safe" and finding.names() & set(names) for finding in trial.findings)


class Agreement:
    def __init__(self, trials: list[Trial], cases: list[Case]) -> None:
        self.controls: dict[str, list[Trial]] = {}
        for trial in trials:
            if trial.fixture.purpose is Purpose.CONTROL and planned(trial.before) and planned(trial.after):
                self.controls.setdefault(trial.fixture.subject.kind, []).append(trial)
        self.written = {(case.kind, resolve((), name)[0]) for case in cases for name in case.destinations}
        self.with_a_row = {(case.kind, case.path.split(".")[-1]) for case in cases if case.row.verb}

    def objections(self, case: Case, trial: Trial) -> Iterator[str]:
        assert trial.after
        if trial.fixture.reads:
            before, after = (outcome.values.get(READER, {}).get("input") for outcome in (trial.before, trial.after))
            if canonical(before) != canonical(after) and changes(before, after):
                yield f"`{trial.fixture.reads}` was {json.dumps(before)}, and the fix reads {json.dumps(after)}"
            return
        yield from self.changed_values(case, trial)
        if case.row.verb in RESPELLINGS:
            yield from self.respelt_value(case, trial)
        elif case.row.verb in ("rename", "hoist", "becomes"):
            yield from self.lost_values(case, trial)
        elif case.row.verb == "set":
            yield from self.lost_text(trial)
        if case.row.verb in ("rename", "set", "delete") and not case.row.is_about_missing:
            yield from self.changed_default(case, trial)

    def changed_values(self, case: Case, trial: Trial) -> Iterator[str]:
        """What also changes in a control is none of the row's doing. What it moves is compared at its new place."""
        fixture = trial.fixture
        controls = self.controls.get(fixture.subject.kind, [])
        elsewhere = {str(each) for control in controls for each in changes(planned(control.before), planned(control.after))}
        moved = [resolve(fixture.path[:-1], name) for name in [*case.destinations, *case.row.keys.get("drop", [])]]
        if case.row.is_about_missing:
            moved = []
        elif case.row.verb == "hoist":
            moved += [fixture.path, *((*fixture.path[:-1], path[-1]) for path in fixture.subject.settings if path[:-1] == fixture.path)]
        elif case.row.verb == "retype":
            moved += [(name,) for kind, name in self.written if kind == case.kind]
        else:
            moved.append(fixture.path)
        for change in changes(planned(trial.before), planned(trial.after)):
            is_moved = any(path[: len(change.path)] == change.path or path == change.path[: len(path)] for path in moved)
            is_own = change.path == fixture.path
            if case.kind.startswith("data.") and change.old is None:  # One that is read later has no defaults yet.
                continue
            has_other_row = (case.kind, change.path[-1]) in self.with_a_row and change.path in fixture.subject.settings
            if not is_moved and (is_own or not (str(change) in elsewhere or has_other_row or is_announced(trial, *change.path))):
                yield f"the plans differ in {change}"

    def respelt_value(self, case: Case, trial: Trial) -> Iterator[str]:
        written = trial.fixture.subject.settings[trial.fixture.path].value
        word = written[0] if isinstance(written, list) else written
        wanted = str(case.row.keys.get("values", {}).get(word, word)).lower()
        found = list(values_named(planned(trial.after), trial.fixture.path[-1]))
        if not any(wanted == str(each).lower() for value in found for each in (value if isinstance(value, list) else [value])) and found:
            yield f"{json.dumps(word)} is planned as {json.dumps(found)}"

    def lost_values(self, case: Case, trial: Trial) -> Iterator[str]:
        fixture = trial.fixture
        for path, setting in fixture.subject.settings.items():
            is_inside = path[: len(fixture.path)] == fixture.path and setting.value is not LATER
            is_leaf = not any(other[:-1] == path for other in fixture.subject.settings)
            if is_inside and is_leaf and (path == fixture.path or (case.kind, path[-1]) not in self.with_a_row):
                name = resolve((), case.destinations[0])[-1] if path == fixture.path and case.destinations else path[-1]
                found = [canonical(value) for value in values_named(planned(trial.after), name)]
                for value in values_at(planned(trial.before), path):
                    if value != UNKNOWN and canonical(value) not in found and canonical(setting.value) not in found:
                        yield f"{'.'.join(path)} was {json.dumps(value)}, and `{name}` is {json.dumps(found)}"

    def lost_text(self, trial: Trial) -> Iterator[str]:
        """No template can do anything with free text but hand it on."""
        fixture = trial.fixture
        for path, setting in fixture.subject.settings.items():
            text = setting.value[0] if isinstance(setting.value, list) and setting.value else setting.value
            is_text = isinstance(text, str) and text.startswith(FREE_TEXT) and path[: len(fixture.path)] == fixture.path
            is_compared = any("?" in template or "==" in template or "!=" in template for template in fixture.cases[0].row.keys["set"].values())
            if is_text and not is_compared and text not in json.dumps(planned(trial.after)):
                yield f"the value of {'.'.join(path)} is not in the new plan"

    def changed_default(self, case: Case, trial: Trial) -> Iterator[str]:
        """Code that writes out the old default and code that leaves it out must still agree."""
        path = trial.fixture.path
        names = [path[-1], *(resolve((), name)[-1] for name in case.destinations)]
        for control in self.controls.get(trial.fixture.subject.kind, []):
            if control.fixture.path != path[:-1] or is_announced(control, *names) or is_announced(trial, *names):
                continue
            if canonical(planned(control.before)) == canonical(planned(trial.before)):
                for change in changes(planned(control.after), planned(trial.after)):
                    if change.path[-1] in names:
                        yield f"the old release plans the same if it is left out, and the new one does not: {change}"
            elif case.row.verb == "rename":
                found = [canonical(value) for value in values_named(planned(control.after), names[-1])]
                for default in values_at(planned(control.before), path):
                    if default != UNKNOWN and plain(default) and not objects(default) and found and UNKNOWN not in found and canonical(default) not in found:
                        yield f"left out, it was {json.dumps(default)}, and `{names[-1]}` is {json.dumps(found)}"
