"""What an image or a document costs: by its pixels or pages, never by its base64 length."""

import base64
import io
import logging
import math
from contextlib import suppress
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from inspector.basics.display import counted, shorten
from inspector.rules.model import Rules

HIDDEN_QUERY = "?…"
_ASSUMED_PIXELS = (1024, 768)  # for an image that the request only refers to
_RECORDING_BYTES_PER_TOKEN = 250


class Media(NamedTuple):
    """`summary` stands in for the content wherever it is compared or shown."""

    summary: str
    tokens: int


def measure(kind: str, encoded: str, reference: str, rules: Rules, low_detail: bool = False) -> Media:
    """`kind` is image, document, audio or video. Either `encoded` is base64 or `reference` names the content."""
    content = b""
    with suppress(ValueError):
        content = base64.b64decode(encoded, altchars=b"-_" if "-" in encoded or "_" in encoded else None)
    # A signed URL holds a key, so a reference shows without its query.
    origin = f"{len(content) / 1000:,.0f} kB" if encoded else shorten(reference.partition("?")[0].split("@")[-1], 60)
    if "?" in reference:
        origin += HIDDEN_QUERY
    label = f"{origin}, #{xxh3_64_hexdigest((encoded or reference).encode())[:10]}"
    if kind == "image":
        pixels = _pixels(content)
        size = f"{pixels[0]}×{pixels[1]}, " if pixels else ""
        return Media(f"[image, {size}{label}]", image_tokens(pixels or _ASSUMED_PIXELS, rules.images, low_detail))
    if kind != "document":
        return Media(f"[{kind}, {label}]", max(len(content) // _RECORDING_BYTES_PER_TOKEN, 1))
    if content and b"%PDF" not in content[:1024]:
        return Media(f"[document, {label}]", len(content) // 4)
    pages = _pages(content)
    size = f"{counted(pages, 'page')}, " if pages else ""
    return Media(f"[document, {size}{label}]", (pages or 1) * rules.page_tokens)


def image_tokens(pixels: tuple[int, int], method: str, low_detail: bool = False) -> int:
    width, height = pixels
    if method in ("claude", "claude_large"):
        longest_edge, most_tokens = (1568, 1568) if method == "claude" else (2576, 4784)
        shrink = min(1, longest_edge / max(pixels))
        return min(math.ceil(width * shrink / 28) * math.ceil(height * shrink / 28), most_tokens)
    if method == "gemini":
        return 258 * math.ceil(width / 768) * math.ceil(height / 768)
    base, per_tile = (2833, 5667) if method == "tiles_mini" else (85, 170)
    shrink = min(1, 2048 / max(pixels), 768 / min(pixels))
    return base if low_detail else base + per_tile * math.ceil(width * shrink / 512) * math.ceil(height * shrink / 512)


def _pixels(content: bytes) -> tuple[int, int] | None:
    import imagesize

    with suppress(Exception):  # a damaged image is counted like one that the log leaves out
        width, height = imagesize.get(io.BytesIO(content))
        if width > 0 and height > 0:
            return int(width), int(height)
    return None


def _pages(content: bytes) -> int:
    if not content:
        return 0
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    with suppress(Exception):  # as for a damaged image
        return len(PdfReader(io.BytesIO(content)).pages)
    return 0
