"""Which scheme serves a request."""

from inspector.caches.scheme import Scheme
from inspector.caches.schemes.explicit import ExplicitCache
from inspector.caches.schemes.limited import BlockCache, SlotCache
from inspector.caches.schemes.markers import MarkerCache
from inspector.caches.schemes.message_ends import MessageEndCache
from inspector.caches.schemes.prefix import PrefixCache
from inspector.caches.schemes.whole_units import WholeUnitCache
from inspector.prompts.model import Request
from inspector.rules.model import Rules

_SCHEMES = {"markers": MarkerCache, "message_ends": MessageEndCache, "prefix": PrefixCache, "none": Scheme}


def scheme_of(rules: Rules) -> type[Scheme]:
    scheme = _SCHEMES[rules.scheme]
    if scheme is not PrefixCache:
        return scheme
    if rules.slots or rules.cache_blocks:
        return SlotCache if rules.slots else BlockCache
    return WholeUnitCache if rules.whole_units else scheme


def scheme_for(request: Request) -> type[Scheme]:
    if request.stores_for or (request.continues and not request.continues.is_history):
        return ExplicitCache
    return scheme_of(request.rules)


def has_a_cache(rules: Rules) -> bool:
    return scheme_of(rules) is not Scheme and not rules.disabled
