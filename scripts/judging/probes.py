"""Shows what a changed default does to a resource that exists: the old code is planned on the new release, with a written state."""

import json
from collections.abc import Iterator
from typing import Any

from planning.batch import UNKNOWN, Outcome, State
from planning.differences import plain

from .agreement import planned, values_at
from .rows import Case
from .samples import of_type
from .schema import Field, Schema, Steps
from .trial import Trial

SOME_ID = "id"


def nested(field: Field, path: Steps, value: Any) -> dict[str, Any]:
    child = field.children[path[0]]
    if len(path) == 1:
        return {path[0]: value}
    inner = nested(child, path[1:], value)
    return {path[0]: inner if child.shape == "single" else [inner]}


def value_in_the_cloud(case: Case, field: Field) -> Any:
    """The old default, or if the cloud decided, something that the new default is not."""
    keys = case.row.keys
    if "was" in keys:
        return keys["was"][case.path]
    if field.children:
        return {} if field.shape == "single" else [{}]
    return not keys.get("now", False) if field.shape == "bool" else 77 if field.shape == "number" else of_type(field.raw["type"], "")


def state_for(case: Case, trial: Trial, new: Schema) -> State | None:
    kind, path = trial.fixture.subject.kind, trial.fixture.path
    field = new.at(kind, path)
    if not field or field.is_read_only or field.is_required or "." in kind or kind == "provider":
        return None
    attributes = nested(new.types[kind], path, value_in_the_cloud(case, field))
    return State(kind, "this", new.types[kind].raw.get("version", 0), attributes | {"id": SOME_ID} if "id" in new.types[kind].children else attributes)


def objections(case: Case, trial: Trial, outcome: Outcome) -> Iterator[str]:
    keys, path = case.row.keys, trial.fixture.path
    forcing = [tuple(step for step in steps if isinstance(step, str)) for paths in outcome.replaced.values() for steps in paths]
    if path in forcing and not keys.get("replaces"):
        yield "the change replaces the resource, and the row lacks `replaces`"
    for value in values_at(planned(outcome), path) if "now" in keys else ():
        if value != UNKNOWN and plain(value) and plain(value) != plain(keys["now"]) and not outcome.errors and outcome.replaced:
            yield f"the new default is {json.dumps(value)}, and `now` says {json.dumps(keys['now'])}"
