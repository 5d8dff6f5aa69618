"""Markdown in which log text cannot be anything but text."""

import re
from collections.abc import Iterable, Sequence

from inspector.basics.display import visible


def code(text: str) -> str:
    text = visible(text) or " "
    fence = "`" * (_longest_backticks(text) + 1)
    padding = " " if text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def code_block(lines: Sequence[str], language: str) -> str:
    body = "\n".join(map(visible, lines))
    fence = "`" * max(_longest_backticks(body) + 1, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are text and the rest are figures."""

    def line(cells: Iterable[str]) -> str:
        # A backslash in front of a bar would undo its escape.
        return "| " + " | ".join(cell.replace("\\|", "\\ |").replace("|", "\\|") for cell in cells) + " |"

    rule = ["---" if column < left else "--:" for column in range(len(header))]
    return "\n".join(map(line, [header, rule, *rows]))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
