"""Finds the engine and the providers that scripts/install-engines installs."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
ENGINES = TOP / ".engines"
TERRAFORM = ENGINES / "terraform-1.15.5/bin/terraform"


@dataclass(frozen=True)
class Release:
    provider: str
    version: str
    program: Path

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    def __str__(self) -> str:
        return f"{self.provider}-{self.version}"


def find_release(provider: str, spec: str) -> Release:
    """`spec` is a version that is in .engines/, or VERSION=PATH, with the provider's program or a directory that holds it."""
    version, _, given = spec.partition("=")
    place = Path(given) if given else ENGINES / f"{provider}-{version}"
    for path in [place, *sorted(place.rglob(f"terraform-provider-{provider}*"))]:
        if path.is_file() and os.access(path, os.X_OK):
            return Release(provider, version, path.resolve())
    sys.exit(f"{provider} {version} is not in {place}: add it to scripts/install-engines and run that, or write {version}=PATH")
