"""Says what a file seems to be, if it is no log itself."""

import re
from contextlib import suppress
from pathlib import PurePath

ZIP_OPENINGS = (b"PK\x03\x04", b"PK\x05\x06")
SQLITE_OPENING = b"SQLite format 3\0"
TABLE_WITHOUT_CALLS = "a table with no column of request bodies, and none of token counts beside a model"
_TAR_MARK = slice(257, 262)
_JSON_START = re.compile(rb'\{\s*["\']')
_TABLE_HEAD = re.compile(rb'(\xef\xbb\xbf)?("?\w[\w .-]*"?[,;\t]){2,}"?\w[\w .-]*"?\r?\n')
_LEAST_SIGNATURE = 3  # bytes; shorter ones also open many a text
_BY_SUFFIX = {".md": "Markdown", ".yaml": "YAML that is no cassette", ".yml": "YAML that is no cassette"}


def is_an_archive(opening: bytes) -> bool:
    return opening.startswith(ZIP_OPENINGS) or opening[_TAR_MARK] == b"ustar"


def is_binary(opening: bytes) -> bool:
    """Rotation and crashes leave zeros in a log too, but never between its start and its first record."""
    before, zero, _ = opening.lstrip(b"\0").partition(b"\0")
    return bool(zero) and not _JSON_START.search(before)


def what_it_seems(opening: bytes, name: str) -> str:
    """Empty if it may be a log whose records are damaged, which are better told one by one."""
    import puremagic

    letters = opening.replace(b"\0", b"")
    if _TABLE_HEAD.match(letters):
        return TABLE_WITHOUT_CALLS
    if _JSON_START.search(letters[:16]):
        return ""
    with suppress(puremagic.PureError, ValueError):
        for match in puremagic.magic_string(opening, name):
            if len(match.byte_match or b"") >= _LEAST_SIGNATURE and not match.mime_type.endswith(("/plain", "/json")):
                return f"a file of another kind ({match.name})"
    if is_binary(opening) and not letters.isascii() and not opening.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "binary data"
    return _BY_SUFFIX.get(PurePath(name).suffix) or ("" if _JSON_START.search(letters) else "text with no JSON in it")
