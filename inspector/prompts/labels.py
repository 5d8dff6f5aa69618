"""Keeps those of a call's labels that are short and no secret. Calls with the same labels share one mapping."""

from collections.abc import Mapping
from functools import lru_cache

from inspector.logs.credentials import holds_a_credential, names_a_credential
from inspector.logs.exchange import Exchange, Json
from inspector.logs.values import header, mapping, string
from inspector.prompts.model import NO_LABELS

ALWAYS_THERE = ("model", "family", "conversation", "file")  # the product gives these itself
_LONGEST = 100  # characters of a name or a value
_LEAST_SECRET = 8  # characters; a shorter credential is a placeholder
_IN_A_BODY = ("metadata", "requestMetadata", "labels")

Labels = Mapping[str, str]


class Labeller:
    def __init__(self) -> None:
        self._known: dict[tuple[tuple[str, str], ...], Labels] = {}
        self._accounts: dict[str, str] = {}

    def labels(self, exchange: Exchange) -> Labels:
        logged = _from_the_call(exchange) | (exchange.labels or {})
        if not logged and not exchange.account:
            return NO_LABELS
        if account := exchange.account or string(logged.get("account")):  # it may be a key
            logged["account"] = self._accounts.setdefault(account, f"account-{len(self._accounts) + 1}")
        pairs = tuple([(name, text) for name, value in logged.items() if 0 < len(text := spelled(value)) <= _LONGEST])
        if pairs not in self._known:
            secrets = [text for name, text in pairs if len(text) >= _LEAST_SECRET and names_a_credential(name)]
            self._known[pairs] = {
                (f"logged_{name}" if name in ALWAYS_THERE else name): text
                for name, text in pairs
                if _is_a_label(name, text) and not any(secret in text for secret in secrets)
            }
        return self._known[pairs]


def _from_the_call(exchange: Exchange) -> Json:
    body, found = exchange.body or {}, {}
    if exchange.headers:
        found["client"] = header(exchange.headers, "user-agent").partition(" (")[0]
    if exchange.session:
        found["session"] = exchange.session
    if "user" in body:
        found["user"] = body["user"]
    for key in _IN_A_BODY:
        if key in body:
            found |= mapping(body[key])
    return found


def spelled(value: object) -> str:
    if type(value) is str:
        return value
    return str(value).lower() if type(value) in (int, float, bool) else ""


@lru_cache(maxsize=4096)
def _is_a_label(name: str, text: str) -> bool:
    is_short = 0 < len(name) <= _LONGEST and "\n" not in text
    return is_short and not holds_a_credential(name, text) and not holds_a_credential("", name)
