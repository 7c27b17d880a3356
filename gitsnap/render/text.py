"""The small pieces of terminal text. Whatever came from a user passes through `safe` or `safe_block`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_STYLE = r"\x1b\[[\d;]*m"


def _spelled_out(char: str) -> str:
    if char.isprintable() or char in "\u200c\u200d" or unicodedata.category(char) == "Zs":
        return char
    if "\udc80" <= char <= "\udcff":  # an undecodable byte
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode()


def safe(text: str) -> str:
    """Return the text as one line, with control characters and undecodable bytes spelled out."""
    return text if text.isprintable() else "".join(map(_spelled_out, text))


def safe_block(text: str) -> str:
    return "\n".join("\t".join(map(safe, line.split("\t"))) for line in text.split("\n"))


def clip(text: str, most: int, *, keep_end: bool = False) -> str:
    line = safe(text if keep_end else text.strip().partition("\n")[0])
    if len(line) <= most:
        return line
    return "..." + line[3 - most :] if keep_end else line[: most - 3] + "..."


def paint(text: str, *styles: str) -> str:
    """Wrap the text in terminal styles, which the front end strips where colour is off."""
    return f"\x1b[{';'.join(_CODES[style] for style in styles)}m{text}\x1b[0m" if text and styles else text


def patch_text(patch: str) -> str:
    """Return a patch in git's colours, made safe for a terminal."""
    styles = {"+": ("green",), "-": ("red",), "@": ("cyan",), "d": ("bold",)}
    return "\n".join(paint(line, *styles.get(line[:1], ())) for line in safe_block(patch).split("\n")[:-1])


def unpainted(text: str) -> str:
    return re.sub(_STYLE, "", text) if "\x1b" in text else text


def _width(text: str) -> int:
    text = unpainted(text)
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )


def table(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    sizes = [[_width(cell) for cell in row] for row in rows]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    lines = []
    for row, own in zip(rows, sizes, strict=True):
        cells = zip(row, own, widths, strict=True)
        padded = (cell + " " * (width - used + 2) for cell, used, width in cells if width)
        lines.append((indent + "".join(padded)).rstrip())
    return lines


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], most: int = 3) -> str:
    shown = ", ".join(clip(item, 60, keep_end=True) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def limited(lines: Sequence[str], most: int, how: str = "") -> list[str]:
    if len(lines) <= most:
        return list(lines)
    return [*lines[: most - 1], paint(f"  ... and {len(lines) - most + 1:,} more{how}", "dim")]


def size(number: int) -> str:
    for scale, unit in ((1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")):
        if number >= scale:
            return f"{number / scale:.1f} {unit}"
    return f"{number} B"


def short_id(text: str) -> str:
    """Return the text with each record's id cut to six digits, unless two would then look the same."""
    # Not the name of a file, nor of the folder that a repair made.
    long_id = r"(?<![^ /(])(?<!damaged/)\d{8}T\d{6}-([0-9a-f]{6})(?![\w/-]|\.[a-z])"
    endings = {found[0]: found[1] for found in re.finditer(long_id, text)}
    return re.sub(long_id, r"\1", text) if len(set(endings.values())) == len(endings) else text


def position(branch: str, commit: str) -> str:
    return f"{safe(branch)} @ {commit[:7]}"


def session_heading(name: str, also_open: Sequence[str]) -> str:
    return f"Session {paint(safe(name), 'bold')}" + (f"; also open: {some(also_open)}" if also_open else "")


def warning_lines(warnings: Iterable[str]) -> list[str]:
    return [f"{paint('warning:', 'yellow')} {safe(text)}" for text in warnings]
