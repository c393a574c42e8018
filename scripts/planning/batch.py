"""Plans many roots at once, each as a child module, since starting a large provider is what takes time.

An invalid block stops the whole plan, so all such blocks are taken out together and the plan is run again. A block that
fails later leaves the rest of the plan standing. Data sources are checked, and are left to be read during an apply.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import hcl, no_cloud
from .isolate import isolate
from .releases import TERRAFORM, Release

UNKNOWN = "(known after apply)"
WHOLE_ROOT = ""
SECONDS_FOR_A_RUN = 600


@dataclass(frozen=True)
class Error:
    address: str  # Of the top-level block in its own module, or WHOLE_ROOT.
    summary: str
    detail: str = ""
    code: str = ""

    def __str__(self) -> str:
        return " ".join(f"{self.summary}: {self.detail}".split()).rstrip(":")


@dataclass
class Outcome:
    """What a root would create or read, by address, and the errors of the rest."""

    values: dict[str, Any] = field(default_factory=dict)
    errors: list[Error] = field(default_factory=list)
    replaced: dict[str, list[Any]] = field(default_factory=dict)  # The paths that force it, by address.


@dataclass(frozen=True)
class State:
    """A resource that exists before the plan."""

    type: str
    name: str
    schema_version: int
    attributes: dict[str, Any]


class NoPlan(Exception):
    """The engine failed, and named no root."""


def with_unknowns(known: Any, unknown: Any) -> Any:
    if unknown is True:
        return UNKNOWN
    if isinstance(known, dict) and isinstance(unknown, dict):
        return {key: with_unknowns(known.get(key), unknown.get(key)) for key in known | unknown}
    if isinstance(known, list) and isinstance(unknown, list):
        return [with_unknowns(*pair) for pair in zip(known, unknown)]
    return known


def run_engine(arguments: list[str], directory: Path, env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    pipe = subprocess.PIPE
    with subprocess.Popen([TERRAFORM, *arguments], cwd=directory, env=env, stdout=pipe, stderr=pipe, text=True, process_group=0) as engine:
        try:
            stdout, stderr = engine.communicate(timeout=SECONDS_FOR_A_RUN)
        except BaseException:
            os.killpg(engine.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(arguments, engine.returncode, stdout, stderr)


def inputs_of(root: Path) -> str:
    """The arguments of the call: what the root's variable files give, and an unknown value for what else it requires."""
    given: dict[str, str] = {}
    for path in [*root.glob("terraform.tfvars"), *sorted(root.glob("*.auto.tfvars"))]:
        text = path.read_text(errors="replace")
        code, at = hcl.code_only(text) + "\n", 0
        while argument := re.compile(r"^[ \t]*([\w-]+)\s*=", re.M).search(code, at):
            at = argument.end()
            while code[at : at + 1] not in ("\n", ""):
                at = hcl.closing(code, at) if code[at] in "[{(" else at + 1
            given[argument[1]] = text[argument.end() : at]
    variables, required = set(), {"unknown_value"}
    for text in (path.read_text(errors="replace") for path in root.glob("*.tf")):
        for block in hcl.blocks(text):
            if block.kind == "variable" and block.labels:
                variables.add(block.labels[0])
                if not re.search(r"\bdefault\s*=", hcl.code_only(text[block.start : block.end])):
                    required.add(block.labels[0])
    arguments = {name: "jsondecode(terraform_data.later.id)" for name in required} | {name: given[name] for name in given.keys() & variables}
    return "".join(f"  {name} = {value}\n" for name, value in sorted(arguments.items()))


class Batch:
    def __init__(self, release: Release, roots: dict[str, Path], scratch: Path, left_out: dict[str, set[str]], only_validates: bool) -> None:
        self.release = release
        self.only_validates = only_validates  # Then a root keeps its provider block.
        self.roots = {f"m{number}": root for number, root in enumerate(roots.values())}
        self.left_out = {module: set(left_out.get(name, ())) for module, name in zip(self.roots, roots)}
        self.outcomes = {module: Outcome() for module in self.roots}
        self.states: dict[str, State] = {}
        self.env = no_cloud.environment(release, scratch / "home")
        self.directory = scratch / "batch"
        self.directory.mkdir()
        for module in self.roots:
            self.write_module(module)

    def write_module(self, module: str) -> None:
        target = self.directory / module
        shutil.copytree(self.roots[module], target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)
        for directory in {path.parent for path in target.rglob("*.tf")}:
            source = self.roots[module] / directory.relative_to(target)
            files = {path.name: path.read_text("utf-8-sig", "replace") for path in source.glob("*.tf")}
            for name, text in isolate(files, self.release.provider, self.left_out[module], self.only_validates).items():
                (directory / name).write_text(text)

    def write_calls(self, modules: list[str]) -> None:
        for stale in self.directory.glob("m*.tf"):
            stale.unlink()
        (self.directory / "provider.tf").write_text(no_cloud.provider_block(self.release) + 'resource "terraform_data" "later" {}\n')
        for module in modules:
            inputs = inputs_of(self.roots[module])
            deferral = "" if self.only_validates else "  depends_on = [terraform_data.later]\n"
            call = f'module "{module}" {{\n  source = "./{module}"\n{deferral}{inputs}}}\n'
            (self.directory / f"{module}.tf").write_text(call)

    def record(self, diagnostic: dict[str, Any]) -> tuple[str, str] | None:
        """Gives an error to its root. Returns the module and the block's address."""
        place = diagnostic.get("range", {})
        owner = re.match(r"m\d+", place.get("filename", "")) or re.search(r"(?<=module\.)m\d+", json.dumps(diagnostic))
        if not owner or owner[0] not in self.roots:
            return None
        block = None
        if "/" in place.get("filename", ""):
            block = hcl.block_at((self.directory / place["filename"]).read_text(errors="replace"), place["start"]["line"])
        address = block.address if block and block.kind in ("resource", "data", "output", "module", "provider") else WHOLE_ROOT
        code = diagnostic.get("snippet", {}).get("code", "")
        error = Error(address, diagnostic["summary"], diagnostic.get("detail", ""), code)
        if error not in self.outcomes[owner[0]].errors:
            self.outcomes[owner[0]].errors.append(error)
        return owner[0], address

    def load(self, modules: list[str]) -> list[str]:
        """Leaves out the modules that do not parse. That starts no provider."""
        while True:
            self.write_calls(modules)
            done = run_engine(["get", "-no-color"], self.directory, self.env)
            if done.returncode == 0:
                return modules
            broken = set()
            for message in done.stderr.split("Error: ")[1:]:
                if owner := re.search(r"\b(?:on|at) (m\d+)[/.]", message):
                    broken.add(owner[1])
                    self.outcomes[owner[1]].errors.append(Error(WHOLE_ROOT, message.partition("\n")[0]))
            if not broken:
                raise NoPlan(done.stderr)
            modules = [module for module in modules if module not in broken]

    def validate(self) -> None:
        self.load(list(self.roots))
        done = run_engine(["validate", "-json"], self.directory, self.env)
        for diagnostic in json.loads(done.stdout)["diagnostics"]:
            if diagnostic["severity"] == "error" and not self.record(diagnostic):
                raise NoPlan(f"{diagnostic['summary']}: {diagnostic.get('detail', '')}")

    def write_state(self, states: dict[str, State]) -> None:
        resources = [
            {
                "module": f"module.{module}",
                "mode": "managed",
                "type": state.type,
                "name": state.name,
                "provider": f'provider["registry.terraform.io/hashicorp/{self.release.provider}"]',
                "instances": [{"schema_version": state.schema_version, "attributes": state.attributes}],
            }
            for module, state in states.items()
        ]
        (self.directory / "terraform.tfstate").write_text(json.dumps({"version": 4, "serial": 1, "lineage": "none", "resources": resources}))

    def plan(self, modules: list[str], retries: int) -> None:
        """An invalid block hides the errors of those that refer to it. After `retries` runs, its whole root goes."""
        saved = self.directory / "saved"
        while modules := self.load(modules):
            saved.unlink(missing_ok=True)
            self.write_state({module: self.states[module] for module in modules if module in self.states})
            done = run_engine(["plan", "-json", "-input=false", "-lock=false", "-refresh=false", f"-out={saved}"], self.directory, self.env)
            lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
            errors = [line["diagnostic"] for line in lines if line.get("diagnostic", {}).get("severity") == "error"]
            if "panic:" in done.stderr or "Stack trace from" in done.stderr + done.stdout:
                suspects = {found[1] for error in errors if (found := re.match(r"(m\d+)/", error.get("range", {}).get("filename", "")))}
                modules = self.after_crash(modules, suspects, done.stderr + done.stdout)
                continue
            failed = {place for error in errors if (place := self.record(error))}
            if errors and not failed:
                raise NoPlan("\n".join(f"{error['summary']}: {error.get('detail', '')}" for error in errors))
            if saved.exists():
                return self.read(saved)
            if not failed:
                raise NoPlan(done.stderr)
            for module, address in failed:
                self.left_out[module].add(address if retries > 0 else WHOLE_ROOT)
            for module in {module for module, _ in failed}:
                self.write_module(module)
            modules = [module for module in modules if WHOLE_ROOT not in self.left_out[module]]
            retries -= 1

    def after_crash(self, modules: list[str], suspects: set[str], output: str) -> list[str]:
        """Plans by halves the modules that were under way when the provider crashed. Returns the others."""
        under_way = sorted(suspects or modules)
        if len(under_way) == 1:
            cause = re.search(r"panic: [^\n\\]*", output)
            self.outcomes[under_way[0]].errors.append(Error(WHOLE_ROOT, "The provider crashed", cause[0] if cause else ""))
        else:
            self.plan(under_way[::2], 0)
            self.plan(under_way[1::2], 0)
        return [module for module in modules if module not in under_way]

    def read(self, saved: Path) -> None:
        done = run_engine(["show", "-json", str(saved)], self.directory, self.env)
        if done.returncode:
            raise NoPlan(done.stderr)
        for row in json.loads(done.stdout).get("resource_changes", []):
            if found := re.fullmatch(r"module\.(m\d+)\.(.*)", row["address"]):
                change, outcome = row["change"], self.outcomes[found[1]]
                outcome.values[found[2]] = with_unknowns(change["after"], change["after_unknown"])
                if "delete" in change["actions"]:
                    outcome.replaced[found[2]] = change.get("replace_paths", [])


def plan_all(
    release: Release,
    roots: dict[str, Path],
    left_out: dict[str, set[str]] | None = None,
    retries: int = 0,
    states: dict[str, State] | None = None,
) -> dict[str, Outcome]:
    """The outcome of each root, by its name. `left_out` has the addresses of blocks that are known to fail."""
    with tempfile.TemporaryDirectory() as scratch:
        batch = Batch(release, roots, Path(scratch), left_out or {}, only_validates=False)
        batch.states = {module: states[name] for module, name in zip(batch.roots, roots) if states and name in states}
        try:
            batch.plan(list(batch.roots), retries)
        except (NoPlan, subprocess.TimeoutExpired) as failure:
            sys.exit(f"{release} made no plan: {failure}")
        return dict(zip(roots, batch.outcomes.values()))


def validate_all(release: Release, roots: dict[str, Path]) -> dict[str, Outcome]:
    """The errors of each root. One with a provider block starts the provider once more."""
    if not roots:
        return {}
    with tempfile.TemporaryDirectory() as scratch:
        batch = Batch(release, roots, Path(scratch), {}, only_validates=True)
        try:
            batch.validate()
        except (NoPlan, subprocess.TimeoutExpired) as failure:
            sys.exit(f"{release} validated nothing: {failure}")
        return dict(zip(roots, batch.outcomes.values()))
