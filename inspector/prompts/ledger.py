"""Numbers the calls of one or more logs, in compact form."""

from collections import Counter
from copy import copy

from inspector.basics.value import Value
from inspector.logs.endpoints import Endpoint, endpoint
from inspector.logs.exchange import SHAPE_ERRORS, Exchange, Gap, Json, Logged, Unreadable, reason_for
from inspector.logs.following import Revision
from inspector.logs.values import dumps, mapping, string
from inspector.prompts.builder import PromptBuilder, asks_for, outline_of
from inspector.prompts.circumstances import Packer
from inspector.prompts.duplicates import Deduplicator
from inspector.prompts.labels import Labeller
from inspector.prompts.model import Request
from inspector.rules.book import RuleBook
from inspector.rules.model import Rules
from inspector.tokens.passages import PassageStore

_UNCLAIMED = "this usage is not counted, because no request_id ties it to a request"
_NO_MODEL = "this usage is not counted, because it names no model and follows no request"
_CLIENT_TOOLS = ("function", "custom", "bash", "text_editor", "computer", "memory", "namespace", "local_shell")


class _Entry(Value, frozen=True):
    request: Request | Unreadable
    is_logged: bool = True  # its format's reader took it for a call
    only_answers: bool = False
    names_its_model: bool = False  # such an answer is a call in a log without requests


class Ledger:
    def __init__(self, book: RuleBook, store: PassageStore) -> None:
        self._start_counting()
        self._revised: dict[object, _Entry] = {}  # by place, in the order in which they first came
        self._book = book
        self._prompts = PromptBuilder(store)
        self._packer = Packer()
        self._labeller = Labeller()
        self._deployed: dict[tuple[str, str], str] = {}  # by host and name, the model that last answered
        self._servers: dict[tuple[str, str, str], str] = {}  # by host, port and model
        self._places: set[tuple[Rules, str]] = set()
        self._latest_upstream: dict[tuple[str, Rules], str] = {}

    @property
    def duplicates(self) -> int:
        return self._deduplicator.duplicates

    @property
    def has_usage(self) -> bool:
        return self._bills > 0

    @property
    def taken_for_proxies(self) -> frozenset[Rules]:
        """The models that were called at an unknown host, and taken to be their maker's."""
        return frozenset(rules for rules, host in self._places if self._book.is_assumed(rules, host))

    def add(self, item: Logged | Unreadable) -> None:
        self._count(self._entry(item))

    def revise(self, revision: Revision) -> None:
        """For logs that are followed. It takes effect with `count_again`."""
        if revision.item is None:
            del self._revised[revision.place]
        else:
            self._revised[revision.place] = self._entry(revision.item)

    def count_again(self) -> None:
        self._start_counting()
        for entry in self._revised.values():
            self._count(entry.replace(request=copy(entry.request)))  # an earlier analysis may still hold it

    def _start_counting(self) -> None:
        self._deduplicator = Deduplicator()
        self.requests = self._deduplicator.requests
        self.unreadable: list[Unreadable] = []
        self.files: set[str] = set()  # those in which a call was found
        self._bills = 0
        self._calls_in: Counter[str] = Counter()

    def _entry(self, item: Logged | Unreadable) -> _Entry:
        if not isinstance(item, Logged):
            return _Entry(item, is_logged=False)
        try:
            request = self._compact(item.file, item.line, item.exchange)
            names_its_model = bool(item.exchange.model or item.exchange.reply.model)
            return _Entry(request, only_answers=item.exchange.only_answers, names_its_model=names_its_model)
        except SHAPE_ERRORS as error:
            return _Entry(Unreadable(item.file, item.line, reason_for(error)))

    def _count(self, entry: _Entry) -> None:
        request = entry.request
        if entry.is_logged:
            self._calls_in[request.file] += 1
        if isinstance(request, Unreadable):
            self.unreadable.append(request)
            return
        request.number, request.nth_in_file = len(self.requests) + 1, self._calls_in[request.file]
        if not entry.only_answers or (entry.names_its_model and not self._deduplicator.has_prompts):
            self._deduplicator.add(request)
        elif unclaimed := self._deduplicator.add_answer(request):
            reason = _UNCLAIMED if self._deduplicator.has_prompts else _NO_MODEL
            self.unreadable += [Unreadable(one.file, one.line, reason) for one in unclaimed if one.reply.usage]
            self._bills -= sum(1 for taken_back in unclaimed[:-1] if taken_back.reply.usage)
            return
        self.files.add(request.file)
        if request.reply.usage:
            self._bills += 1

    def _compact(self, file: str, line: int, exchange: Exchange) -> Request:
        body, reply, account = exchange.body, exchange.reply, exchange.account
        place = endpoint(exchange.url)
        rules = self._rules(body or {}, exchange, place)
        request = Request(
            number=0,  # until it is counted
            file=file,
            line=line,
            start=exchange.start,
            first_byte=exchange.first_byte,
            end=exchange.end,
            account=account,
            session=exchange.session or _session_in(body or {}),
            rules=rules,
            prompt=None,
            reply=reply,
            status=exchange.status,
            failed=reply.usage is None and (reply.is_error or (exchange.status or 0) >= 400),
            gaps=exchange.gaps,
            batch=exchange.batch,
        )
        request.client, request.events = exchange.client, exchange.events
        request.call_id = exchange.call_id
        request.endpoint, request.cut_mark, request.labels = place, exchange.cut_mark, self._labeller.labels(exchange)
        if reply.usage and reply.usage.other_passes:
            request.other_passes = tuple(
                (self._book.rules_for(model, place.host, place.path, exchange.provider) if model else rules, tokens)
                for _, model, tokens in reply.usage.other_passes
            )
        if body is None:
            request.gaps |= {Gap.PROMPT}
            return request
        if reply.upstream:
            self._latest_upstream[account, rules] = reply.upstream
        outline = outline_of(body, exchange)
        request.prompt = self._prompts.build(body, outline, request, self._latest_upstream.get((account, rules), ""))
        request.continues, request.stores_for = outline.continues, outline.stores_for
        request.uses_server_tools = "tools" in body and _uses_server_tools(body["tools"])
        request.spelling = outline.spelling
        request.circumstances = self._packer.pack(body, exchange.headers)
        request.turned_off = asks_for(body, rules.turned_off_by)
        return request

    def _rules(self, body: Json, exchange: Exchange, place: Endpoint) -> Rules:
        named, answered = (
            body.get("model") or body.get("modelId") or exchange.model or place.model,
            exchange.reply.model,
        )
        if exchange.reply.server:  # a failed call shows no server, but goes to the same one
            self._servers[place.host, place.port, str(named)] = exchange.reply.server
        server = self._servers.get((place.host, place.port, str(named))) if self._servers else ""
        model, where = str(named or answered or "unknown"), (place.host, place.path, server or exchange.provider)
        rules = self._book.rules_for(model, *where)
        if place.host and not exchange.provider:
            self._places.add((rules, place.host))
        # A deployment or an alias hides the model, which the response names.
        if rules.names_are_free or "/deployments/" in place.path:
            deployment = place.host + place.port, model
            model = self._deployed[deployment] = answered or self._deployed.get(deployment, model)
            rules = self._book.rules_for(model, *where)
        elif not rules.known and answered and self._book.rules_for(answered, *where).known:
            rules = self._book.rules_for(model := answered, *where)
        if rules.marker_model:
            text = dumps(body)
            if b'"cache_control":' in text or b'"cachePoint":' in text:
                return self._book.rules_for(model, *where, marked=True)
        return rules


def _session_in(body: Json) -> str:
    named = mapping(body["metadata"]).get("user_id") if "metadata" in body else None
    return string(named or body.get("prompt_cache_key"))


def _uses_server_tools(tools: object) -> bool:
    if not isinstance(tools, list):
        return False
    for tool in tools:
        if "type" in tool:
            if tool["type"] != "function" and not str(tool["type"]).startswith(_CLIENT_TOOLS):
                return True
        elif "name" not in tool and "functionDeclarations" not in tool:
            return True
    return False
