"""The same traffic under another model's rules and prices."""

from collections.abc import Collection
from typing import NamedTuple

from inspector.basics.errors import InputError
from inspector.caches.registry import scheme_of
from inspector.costs.prices import PriceList, has_a_price
from inspector.diagnosis.diagnose import Diagnosis, diagnose
from inspector.diagnosis.totals import add_up
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.claims import with_claims
from inspector.fixes.planner import Plan, make_plan, narrow_plan
from inspector.logs.endpoints import Endpoint
from inspector.logs.exchange import Reply, Tokens, Usage
from inspector.prompts.builder import with_tools_behind
from inspector.prompts.model import Accuracy, Prompt, Request, Settings
from inspector.prompts.settings import ACCOUNT, make_settings
from inspector.rules.book import RuleBook
from inspector.rules.model import Rules


class WhatIf(NamedTuple):
    rules: Rules
    plan: Plan  # with the totals of the traffic as it is
    token_ratio: float  # of its count to the log's


def rules_of(book: RuleBook, model: str) -> Rules:
    """At its maker's own API."""
    rules = book.rules_for(model, "")
    if not rules.known or not has_a_price(rules):
        raise InputError(f"{model}: this model's cache rules or price are not known; a rules file can give them")
    return rules


def what_if(diagnosis: Diagnosis, rules: Rules, shown: Collection[int] | None) -> WhatIf:
    """`shown` are the requests that are totalled, if not all are."""
    settings: dict[Settings, Settings] = {}
    requests = [_sent_to(rules, verdict, settings) for verdict in diagnosis.verdicts]
    other = with_claims(diagnose(diagnosis.store, requests, PriceList(), setbacks=diagnosis.setbacks))
    plan = make_plan(other, add_up(other.timeline))
    ratio = plan.totals.input_tokens / max(add_up(diagnosis.timeline).input_tokens, 1)
    if shown is not None:
        plan = narrow_plan(other, plan, shown, add_up([one for one in other.timeline if one.number in shown]))
    return WhatIf(rules, plan, ratio)


def _sent_to(rules: Rules, verdict: Verdict, settings: dict[Settings, Settings]) -> Request:
    request, reply = verdict.request, verdict.request.reply
    ratio = rules.token_scale / request.rules.token_scale
    output = round(reply.usage.output * ratio) if reply.usage else 0
    if request.prompt:  # the size is known, and the read is for the replay to predict
        usage = Usage(Tokens(round(verdict.reading.tokens.input * ratio)), output=output, reports_reads=False)
    else:
        usage = Usage(_as_billed_by(rules, verdict.reading.tokens, ratio), output=output)
    return request.replace(
        rules=rules,
        prompt=_seen_by(rules, request.prompt, settings) if request.prompt else None,
        reply=Reply(None if request.failed else usage, reply.id, output_bytes=reply.output_bytes),
        endpoint=Endpoint(),
        other_passes=(),
    )


def _as_billed_by(rules: Rules, tokens: Tokens, ratio: float) -> Tokens:
    """Without its prompt, a request is taken to hit and miss as it did."""
    scheme, total = scheme_of(rules), round(tokens.input * ratio)
    read = min(scheme.rounded(tokens.read * ratio, rules), total) if scheme.can_lose else 0
    read = read if read >= rules.minimum else 0
    if not scheme.bills_writes or total < rules.minimum:
        return Tokens(total, read)
    return Tokens(total, read, total - read, min(round(tokens.long_write * ratio), total - read))


def _seen_by(rules: Rules, prompt: Prompt, known: dict[Settings, Settings]) -> Prompt:
    if prompt.settings not in known:
        watched = {ACCOUNT, *[row.name for row in rules.watched if row.loses and row.paths]}
        kept = {name: setting for name, setting in prompt.settings.by_name.items() if name in watched}
        known[prompt.settings] = make_settings(kept)
    prompt = prompt.replace(settings=known[prompt.settings], known_keys=None, accuracy=Accuracy.SCALED)
    return with_tools_behind(prompt) if rules.tools_follow_system else prompt
