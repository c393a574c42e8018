"""Finds what has no row and needs one, as far as two schemas can tell."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from .rows import Case, Row, listed
from .schema import Schema, Steps

ALIKE = [("linux", "windows"), ("web_app", "function_app"), ("google_compute_", "google_compute_region_"), ("google_compute_", "google_compute_global_")]
SUFFIXES = ["_slot", "_v1"]


def is_about(row: Row, kind: str, path: Steps) -> bool:
    """Whether the row is about this place, or a block around it, or gives it its value."""
    if not any(fnmatchcase(kind, pattern) for pattern in listed(row.keys["in"])):
        return False
    places = [".".join(path[:length]) for length in range(1, len(path) + 1)]
    return any(fnmatchcase(f".{place}", pattern.replace("**.", "*.") if "**" in pattern else f".{pattern}") for pattern in row.paths for place in places)


def twins(kind: str, schema: Schema) -> list[str]:
    names = [kind.replace(one, other) for pair in [*ALIKE, ("aws_lb", "aws_alb"), ("aws_", "aws_default_")] for one, other in (pair, pair[::-1])]
    names += [name for suffix in SUFFIXES for name in (kind + suffix, kind.removesuffix(suffix))]
    names.append(kind.removeprefix("data.") if kind.startswith("data.") else f"data.{kind}")
    return [name for name in dict.fromkeys(names) if name != kind and name in schema.types]


def unlisted_twins(case: Case, rows: list[Row], old: Schema, new: Schema) -> Iterator[str]:
    """The types that are like the case's and have its path, with no such row. What a schema drops, another test finds."""
    for twin in twins(case.kind, old) if case.path else ():
        for path in old.types[twin].matching(case.path):
            if new.at(twin, path) and not any(is_about(row, twin, path) for row in rows):
                yield twin
                break


def no_longer_computed(rows: list[Row], old: Schema, new: Schema) -> Iterator[str]:
    """Arguments that kept the cloud's value when they were left out, and are now overwritten."""
    for kind in old.types.keys() & new.types.keys():
        if re.match(r"data\.|provider$", kind):
            continue
        own_rows = [row for row in rows if any(fnmatchcase(kind, pattern) for pattern in listed(row.keys["in"])) and (row.is_about_missing or row.table == "default")]
        for path, field in old.types[kind].walk(depth=6):
            successor = new.at(kind, path) if field.is_computed and not field.is_read_only and path not in (("id",), ("tags_all",)) else None
            if successor and not (successor.is_computed or successor.is_required or "block" in successor.raw):
                if not any(is_about(row, kind, path) for row in own_rows):
                    yield ".".join((kind, *path))


def retyped_lookups(cases: list[Case]) -> Iterator[str]:
    """A data source's `id` is whatever its provider likes, so another type's may be something else."""
    with_a_row = {case.kind for case in cases if case.path == "id"}
    return (case.kind for case in cases if case.row.verb == "retype" and case.kind.startswith("data.") and case.kind not in with_a_row)


def newly_sensitive(rows: list[Row], old: Schema, new: Schema) -> Iterator[str]:
    """Attributes that a root's output may no longer show."""
    own_rows = [row for row in rows if row.keys.get("only") == "shown"]
    for kind in old.types.keys() & new.types.keys() - {"provider"}:
        for path, field in old.types[kind].walk(depth=6):
            successor = new.at(kind, path)
            if successor and successor.raw.get("sensitive") and not field.raw.get("sensitive"):
                if not any(is_about(row, kind, path) for row in own_rows):
                    yield ".".join((kind, *path))
