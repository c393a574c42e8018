"""Reads a recipe file, and splits its rows into cases: one for each type and path."""

import json
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .schema import Schema, Steps

TABLES = ("breaking", "default", "deprecated")
VERBS = ("delete", "rename", "set", "was", "becomes", "hoist", "retype", "split", "values", "spellings", "accepts", "read")
RESPELLINGS = ("values", "spellings", "accepts")


def listed(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


@dataclass(frozen=True, eq=False)
class Row:
    table: str
    number: int
    keys: dict[str, Any]

    @property
    def verb(self) -> str | None:
        return next((verb for verb in VERBS if verb in self.keys), None)

    @property
    def paths(self) -> list[str]:
        return list(self.keys.get("rename") or self.keys.get("was") or listed(self.keys.get("path")) or [""])

    @property
    def is_about_missing(self) -> bool:
        return any(key in self.keys for key in ("missing", "was", "computed"))

    @property
    def marker(self) -> str:
        """Stands in for the row's guide, so that a finding shows which row gave it."""
        return f"https://rows.invalid/{self.number}/"

    @property
    def templates(self) -> list[str]:
        return [*self.keys.get("set", {}).values(), *listed(self.keys.get("when")), *listed(self.keys.get("import"))]


@dataclass(frozen=True, eq=False)
class Case:
    row: Row
    kind: str
    path: str
    name: str  # Stays the same when rows are added around it.

    @property
    def destinations(self) -> list[str]:
        """What the fix writes, relative to the block that holds the path."""
        keys = self.row.keys
        return [keys["rename"][self.path]] if "rename" in keys else list(keys.get("set", ()))


def resolve(holder: Steps, relative: str) -> Steps:
    """A neighbour or a destination, as a path from the top of its resource."""
    while relative.startswith("../"):
        holder, relative = holder[:-1], relative[3:]
    return (*holder, *relative.replace("{}", "").split("."))


def read_rows(file: Path) -> list[Row]:
    document = tomllib.loads(file.read_text("utf-8"))
    tables = [(table, keys) for table in TABLES for keys in document.get(table, [])]
    return [Row(table, number, keys) for number, (table, keys) in enumerate(tables)]


def cases_of(rows: list[Row], old: Schema, new: Schema) -> list[Case]:
    """A row's types need not each have each of its paths. A pair that neither schema has is a case only if the row has no other."""
    cases, seen = [], Counter[str]()
    for row in rows:
        pairs = [(kind, path) for pattern in listed(row.keys["in"]) for kind in old.matching(pattern) for path in row.paths]
        schemas = (old, new) if row.is_about_missing or row.table == "deprecated" else (old,)
        present = [(kind, path) for kind, path in pairs if any(kind in each.types and next(each.types[kind].matching(path), None) is not None for each in schemas)]
        for kind, path in pairs if not present or "added" in row.keys or "unrecorded" in row.keys else present:
            name = f"{row.verb or row.table} {kind}{'.' * bool(path)}{path}"
            seen[name] += 1
            cases.append(Case(row, kind, path, name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return cases


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_value(key)} = {toml_value(item)}" for key, item in value.items()) + " }"
    return f"[{', '.join(map(toml_value, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def write_marked(rows: list[Row], file: Path) -> None:
    file.parent.mkdir(parents=True)
    tables = [f"[[{row.table}]]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in (row.keys | {"guide": row.marker}).items()) for row in rows]
    file.write_text("format = 1\n" + "".join(tables), "utf-8")


def literals(template: str) -> list[str]:
    """The strings that a template compares with, or looks up."""
    template = re.sub(r"(?:sibling|argument|split)\([^)]*\)", "", template)
    quoted = re.findall(r'"((?:[^"\\$]|\\.)*)"', re.sub(r'"[^"]*\$\{[^"]*"', "", template))
    return [*quoted, *re.findall(r"[{,]\s*(\w+) = \"", template)]
