"""Copies examples into a scratch tree, one root each."""

import re
import shutil
from pathlib import Path

from . import hcl
from .releases import Release

FENCED = re.compile(r"^```(?:hcl|terraform|tf)[ \t]*\r?\n(.*?)^```", re.M | re.S)


def root_settings(release: Release) -> str:
    """With a backend, provup takes the module for a root, and writes `import` blocks."""
    requirement = f'{release.provider} = {{ source = "hashicorp/{release.provider}", version = "{release.version}" }}'
    return f'terraform {{\n  backend "local" {{}}\n  required_providers {{\n    {requirement}\n  }}\n}}\n'


def without_settings(text: str) -> str:
    """Also sends what is meant for the provider's beta twin to the provider itself."""
    text = hcl.splice(text, [(block.start, block.end, "") for block in hcl.blocks(text) if block.kind == "terraform"])
    return re.sub(r'(\bprovider(?:\s*=\s*|\s+")\w+)-beta\b', r"\1", text)


def copy_examples(source: Path, wanted: re.Pattern[str], release: Release, tree: Path) -> dict[str, Path]:
    """An example is a subdirectory with .tf files, or a code block with a resource in a Markdown file."""
    roots = {}
    for path in sorted(path for path in source.iterdir() if wanted.search(path.name)):
        if path.is_dir() and any(path.glob("*.tf")):
            ignored = shutil.ignore_patterns(".*", "*.tfstate")
            roots[path.name] = shutil.copytree(path, tree / path.name, ignore=ignored, copy_function=shutil.copyfile, ignore_dangling_symlinks=True)
        elif path.suffix in (".md", ".markdown"):
            codes = [code for code in FENCED.findall(path.read_text(errors="replace")) if f'resource "{release.provider}_' in code]
            for number, code in enumerate(codes, 1):
                name = f"{path.name.split('.')[0]}-{number}"
                roots[name] = tree / name
                roots[name].mkdir(parents=True)
                (roots[name] / "main.tf").write_text(code)
    for root in roots.values():
        for file in root.rglob("*.tf"):
            file.write_text(without_settings(file.read_text("utf-8-sig", "replace")))
        (root / "example_settings.tf").write_text(root_settings(release))
    return roots
