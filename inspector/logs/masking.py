"""Hides keys and passwords in log text that is quoted. A mask is as long as what it hides, so offsets stay true."""

import re

from xxhash import xxh3_64_hexdigest

from inspector.logs.credentials import ISSUED, names_a_credential

CONTEXT_BYTES = 512  # on each side of an excerpt, so that a key which it cuts is still recognised
_TAG_BYTES = 3  # of a digest: enough to show that two keys differ, and too few to confirm a guess
_LEAST_TAGGED = 8
_SURE = [
    re.compile(pattern)
    for pattern in (
        ISSUED.encode(),
        rb"://[^/\s:@]*:(?P<secret>[^\s]+?)@[^\s@/]*(?:[/\s]|$)",  # a password in a URL
        rb"(?i)[?&](?:[\w-]*(?:signature|credential|token)|sig|key)=(?P<secret>[\w%.~+/=-]{8,})",
        rb"hooks\.slack\.com/services/(?P<secret>[\w/]+)",
        rb"\b(?:Bearer|Basic) (?=[\w.~+/-]*[\d=])(?P<secret>[\w.~+/=-]{8,})",
        # No issuer's prefix, but too long and too mixed to be a word. The lines of a private key are like this.
        rb"(?<![\w+/-])(?=[\w+/-]*?[a-z]\d)(?=[\w+/-]*?\d[A-Z])(?=[\w+/-]*?[A-Z]{2})(?P<secret>[\w+/-]{32,})",
    )
]
_NAMED = re.compile(
    rb"""(?i)(?P<name>(?:[\w-]{1,30} )?[\w-]{0,40}(?:key|token|secret|passw(?:or)?d|passphrase|pwd|credentials?|"""
    rb"""cookie|authorization))(?:\\?["'*`]){0,2}(?: ?[:=]>?| is)[ \t*]*"""
    rb"""(?=(?P<quote>\\?["'`])?(?P<secret>(?(quote)[^"'`\\\n]+|[^\s"'`\\]+)))"""
)
_SAYS_A_NAME = re.compile(rb"key|token|secret|passw|passphrase|pwd|credential|cookie|authorization")
_ALWAYS_SECRET = re.compile(rb"(?i)passw(?:or)?d$|passphrase$|pwd$|secret$")
_LIKE_A_KEY = re.compile(rb"(?=.*\d)(?=.*[A-Za-z])\S{8}|\S{20}")
_PLACEHOLDER = re.compile(rb"[<{$\[*].*|(?:null|None|true|false|string|required)\W*")


def masked(text: bytes) -> bytes:
    spans = [found.span("secret") for pattern in _SURE for found in pattern.finditer(text)]
    if _SAYS_A_NAME.search(text.lower()):
        spans += [found.span("secret") for found in _NAMED.finditer(text) if _is_a_secret(found)]
    hidden, done = bytearray(text), 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > done and b"***" not in text[start:end]:
            hidden[start:end], done = _mask(text[start:end]), end
    return bytes(hidden)


def masked_text(text: str) -> str:
    return masked(text.encode(errors="replace")).decode(errors="replace")


def _is_a_secret(found: re.Match[bytes]) -> bool:
    name, value = found["name"], found["secret"]
    if _PLACEHOLDER.fullmatch(value) or not names_a_credential(name.decode()):
        return False
    is_a_sentence = found[0].rstrip().endswith(b" is") and not found["quote"]
    return bool(_LIKE_A_KEY.match(value) or (_ALWAYS_SECRET.search(name) and not is_a_sentence))


def _mask(secret: bytes) -> bytes:
    tag = xxh3_64_hexdigest(secret)[:_TAG_BYTES].encode() if len(secret) >= _LEAST_TAGGED else b""
    return tag.rjust(len(secret), b"*")
