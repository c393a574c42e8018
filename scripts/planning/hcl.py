"""Just enough HCL to find a file's top-level blocks and references, and to write a value."""

import json
import re
from dataclasses import dataclass
from typing import Any

CODE_TOKEN = re.compile(r'#[^\n]*|//[^\n]*|/\*.*?\*/|<<-?([\w-]+)\r?\n|["{}]', re.S)
QUOTED_TOKEN = re.compile(r'\\.|\$\$\{|%%\{|[$%]\{|["\n]')
HEADER = re.compile(r'^[ \t]*([a-z_]+)((?:[ \t]+(?:"[^"\n]*"|[\w-]+))*)[ \t]*\{', re.M)


@dataclass(frozen=True)
class Block:
    kind: str
    labels: tuple[str, ...]
    start: int
    end: int

    @property
    def address(self) -> str:
        return ".".join(self.labels if self.kind == "resource" else (self.kind, *self.labels))


class Expression(str):
    """HCL that `literal` writes as it is."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "Expression":
        return self  # So that `is` still tells it.


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def code_only(text: str) -> str:
    """The text with spaces in place of comments and of what strings hold. Interpolations stay."""
    parts: list[str] = []
    modes: list[re.Pattern[str]] = [CODE_TOKEN]
    at = 0
    while token := modes[-1].search(text, at):
        in_code, word = modes[-1] is CODE_TOKEN, token[0]
        parts.append(text[at : token.start()] if in_code else blank(text[at : token.start()]))
        parts.append(word if word in ('"', "{", "}", "${", "%{") else blank(word))
        at = token.end()
        if word in ("{", "${", "%{"):
            modes.append(CODE_TOKEN)
        elif in_code and word == '"':
            modes.append(QUOTED_TOKEN)
        elif in_code and token[1]:
            modes.append(re.compile(rf"\$\$\{{|%%\{{|[$%]\{{|^[ \t]*{token[1]}[ \t\r]*$", re.M))
        elif len(modes) > 1 and (word == "}" if in_code else not word.startswith(("\\", "$", "%"))):
            modes.pop()
    return "".join(parts) + text[at:]


def closing(code: str, opening: int) -> int:
    """The offset after the bracket that closes the one at `opening`. `code` has been through `code_only`."""
    depth = 0
    for bracket in re.compile(r"[][{}()]").finditer(code, opening):
        depth += 1 if bracket[0] in "[{(" else -1
        if depth == 0:
            return bracket.end()
    return len(code)


def blocks(text: str) -> list[Block]:
    code, found, at = code_only(text), [], 0
    while header := HEADER.search(code, at):
        at = closing(code, header.end() - 1)
        labels = re.findall(r'[^"\s]+', text[header.start(2) : header.end(2)])
        found.append(Block(header[1], tuple(labels), header.start(), at))
    return found


def block_at(text: str, line: int) -> Block | None:
    offset = sum(len(each) + 1 for each in text.split("\n")[: line - 1])
    return next((block for block in blocks(text) if block.start <= offset < block.end), None)


def splice(text: str, edits: list[tuple[int, int, str]]) -> str:
    """Makes the edits, but for one that starts inside an earlier one."""
    parts, at = [], 0
    for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= at:
            parts += [text[at:start], new]
            at = end
    return "".join(parts) + text[at:]


def literal(value: Any) -> str:
    if isinstance(value, Expression):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {literal(item)}" for key, item in value.items()) + " }"
    return json.dumps(value).replace("${", "$${").replace("%{", "%%{")
