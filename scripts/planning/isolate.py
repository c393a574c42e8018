"""Turns a root into a child module that needs one provider and nothing else. What is cut off becomes an unknown value."""

import re
from collections.abc import Collection

from . import hcl

LEFT_OUT = {"terraform", "import", "moved", "removed", "check", "ephemeral"}
REFERENCE = re.compile(r"(?<![\w.-])((?:data\.|ephemeral\.)?[a-z][a-z0-9]*_\w+|module|var)\.([A-Za-z_][\w-]*)")
NEXT_STEP = re.compile(r"\.[\w*-]+|\[")
BOUND_NAME = re.compile(r'\bfor\s+(\w+)(?:\s*,\s*(\w+))?\s+in\b|\bdynamic\s+"?(\w+)|\biterator\s*=\s*(\w+)')
META_ARGUMENT = re.compile(r"^[ \t]*(?:provider\s*=\s*(?:[a-z][\w.-]*|\" *\")[ \t\r]*$|(?:providers|depends_on)\s*=\s*([\[{]))", re.M)
UNKNOWN = "var.unknown_value"


def is_kept(block: hcl.Block, text: str, provider: str, keeps_provider: bool) -> bool:
    if block.kind == "provider":
        return keeps_provider
    if block.kind in ("resource", "data"):
        return len(block.labels) == 2 and (block.labels[0].startswith(f"{provider}_") or block.labels[0] == "terraform_data")
    if block.kind == "module":
        return re.search(r'\bsource\s*=\s*"\.\.?/', text[block.start : block.end]) is not None
    return block.kind not in LEFT_OUT


def end_of_reference(code: str, at: int) -> int:
    while step := NEXT_STEP.match(code, at):
        at = hcl.closing(code, at) if step[0] == "[" else step.end()
    return at


def isolate(files: dict[str, str], provider: str, left_out: Collection[str], keeps_provider: bool) -> dict[str, str]:
    """The files of one module, without the blocks at the addresses `left_out`. It takes the input `unknown_value`."""
    kept = {
        name: [block for block in hcl.blocks(text) if is_kept(block, text, provider, keeps_provider) and block.address not in left_out]
        for name, text in files.items()
    }
    declared = {block.address.replace("variable.", "var.") for blocks in kept.values() for block in blocks}
    isolated = {"unknown_value.tf": 'variable "unknown_value" {}\n'}
    for name, text in files.items():
        code = hcl.code_only(text)
        bound = {word for match in BOUND_NAME.findall(text) for word in match}
        edits = [(block.start, block.end, "") for block in hcl.blocks(text) if block not in kept[name]]
        for block in kept[name]:
            if block.kind == "module":
                opening = code.index("{", block.start) + 1
                edits.append((opening, opening, f"\n  unknown_value = {UNKNOWN}"))
        for meta in META_ARGUMENT.finditer(code):
            edits.append((meta.start(), hcl.closing(code, meta.start(1)) if meta[1] else meta.end(), ""))
        ignored = [range(found.start(), hcl.closing(code, found.end() - 1)) for found in re.finditer(r"ignore_changes\s*=\s*\[", code)]
        for reference in REFERENCE.finditer(code):
            if reference[0] not in declared and reference[1] not in bound and not any(reference.start() in span for span in ignored):
                edits.append((reference.start(), end_of_reference(code, reference.end()), UNKNOWN))
        isolated[name] = hcl.splice(text, edits)
    return isolated
