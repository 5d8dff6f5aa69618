"""What a credential looks like, by its name or by its value."""

import re
from functools import lru_cache
from typing import Any

from inspector.logs.values import unwrap

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAME = re.compile(
    r"\b(?:secrets?|passw(?:or)?d|passphrase|credentials?|authorization|authentication|connection string)\b"
    r"|\b(?:access key|api keys?|apikey|auth config|jwt)\b"
    r"|\b(?:auth|bearer|cookies?|pwd|sig|vk|apitoken|accesstoken|amz signature)$"
    r"|(?<!cache )(?<!idempotency )(?<!routing )(?<!affinity )(?<!websocket )\bkey$"
    r"|(?<!stop )(?<!eos )(?<!bos )(?<!pad )(?<!first )(?<!max )(?<!page )\btoken$"
)
# The prefix by which an issuer's keys are known, and the rest.
ISSUED = (
    r"(?<![A-Za-z0-9])(?:(?:sk-(?:ant-|proj-|or-)?|[sr]k_(?:live|test)_|whsec_|gsk_|xai-|pplx-|hf_|gh[oprsu]_|github_pat_"
    r"|glpat-|npm_|pypi-|xox[abprs]-|shpat_|AIza|GOCSPX-)(?=[\w-]{16})|(?:AKIA|ASIA)(?=[A-Z0-9]{16})"
    r"|(?:ya29|SG)\.(?=[\w.-]{16})|eyJ(?=[\w-]{8,}\.[\w-]{8}))(?P<secret>[\w-]+(?:\.[\w-]{8,})*)"
)
_VALUE = re.compile(ISSUED + r"|(?<=Bearer )[\w.~+/=-]{12,}", re.ASCII)
_URL_WITH_SECRETS = re.compile(r"://[^/\s]*@|://\S*\?")
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{20}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@lru_cache(maxsize=4096)
def names_a_credential(name: str) -> bool:
    """For a field, a header or a query parameter."""
    return bool(_NAME.search(" ".join(_WORD.findall(name)).lower()))


def credentials_in(text: str) -> list[str]:
    """Those that have the shape of a well-known issuer's."""
    return [found[0] for found in _VALUE.finditer(text)]


def looks_random(text: str) -> bool:
    """As a key does, but also an id."""
    return bool(_RANDOM.search(text))


def is_credential(name: str, value: str) -> bool:
    return names_a_credential(name) or bool(_VALUE.search(value))


def holds_a_credential(name: str, value: Any) -> bool:
    if isinstance(value, str) and not isinstance(value := unwrap(value), dict | list):
        return is_credential(name, value) or bool(_URL_WITH_SECRETS.search(value))
    items = (
        value.items() if isinstance(value, dict) else [("", item) for item in value] if isinstance(value, list) else ()
    )
    return names_a_credential(name) or any(holds_a_credential(*item) for item in items)
