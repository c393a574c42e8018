"""Runs provup on a directory whose every subdirectory is a root."""

import json
import lzma
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .no_cloud import refusing_proxy
from .releases import TERRAFORM, TOP, Release

RECIPES = TOP / "registry-cache/upgrades"


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: str
    message: str
    help: str
    fix: str | None

    def names(self) -> set[str]:
        """The types, blocks and arguments that it speaks of."""
        return {word for quoted in re.findall(r"`([^`]*)`", f"{self.message} {self.help}") for word in re.findall(r"\w+", quoted)}


@dataclass(frozen=True)
class Provup:
    program: Path
    old: Release
    new: Release
    recipes: Path | None = None  # Tried before those that are built in.

    def run(self, command: str, tree: Path, *options: str) -> dict[str, list[Finding]]:
        """The findings of `impact` or `bump`, by root."""
        (tree / "provup.toml").write_text(f"recipes = [{json.dumps(str(self.recipes.resolve()))}]\n" if self.recipes else "")
        source = f"hashicorp/{self.old.provider}"
        arguments = [command, "--offline", "--format=json", "--provider", source, "--from", self.old.version, "--to", self.new.version, *options]
        with tempfile.TemporaryDirectory() as home:
            for release in (self.old, self.new):
                recorded = TOP / f"tests/data/schemas/{release}.json.xz"
                if recorded.exists():
                    cached = Path(home, f"cache/v1/registry.terraform.io/{source}/{release.version}/schema.json")
                    cached.parent.mkdir(parents=True)
                    cached.write_bytes(lzma.decompress(recorded.read_bytes()))
                else:
                    arguments.append(f"--plugin={source}@{release.version}={release.program}")
            env = {"HOME": home, "PATH": f"{TERRAFORM.parent}:/usr/bin:/bin", "PROVUP_CACHE_DIR": f"{home}/cache"}
            env |= {"CHECKPOINT_DISABLE": "1", "HTTPS_PROXY": refusing_proxy(), "GIT_SSH_COMMAND": "false"}
            done = subprocess.run([self.program.resolve(), *arguments], cwd=tree, env=env, capture_output=True, text=True)
        if not done.stdout.startswith("{"):
            sys.exit(f"provup {command} failed:\n{done.stderr}")
        found: dict[str, list[Finding]] = {root.name: [] for root in tree.iterdir()}
        for row in json.loads(done.stdout)["findings"]:
            details = "".join(f" {detail['message']}" for detail in row.get("details", []))
            finding = Finding(row["rule"], row["severity"], row["message"] + details, row["help"], row.get("fix"))
            found.setdefault((row["path"] or "").split("/")[0], []).append(finding)
        return found
