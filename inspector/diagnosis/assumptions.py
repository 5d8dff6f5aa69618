"""What the diagnosis had to assume, and what it could not judge."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from inspector.diagnosis.evidence import hangs_on_an_estimate, refusal
from inspector.diagnosis.host_evidence import CAPTURE_ADVICE
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import counted
from inspector.hosts.lesson import Lesson
from inspector.logs.exchange import Gap
from inspector.rules.model import Rules
from inspector.tokens.counting import Counting
from inspector.tokens.vocabulary import ROUGH

_MOST_MODELS_NAMED = 6
_A_DAY = 86400


def assumptions(verdicts: Sequence[Verdict], lessons: Sequence[Lesson], voice: Voice) -> Iterator[str]:
    served = [verdict for verdict in verdicts if not verdict.request.failed]
    if refused := [verdict for verdict in verdicts if verdict.request.failed and verdict.request.stores_for]:
        others = f" and {len(refused) - 1:,} more" * (len(refused) > 1)
        yield f"In #{refused[0].number}{others}: {refusal(refused[0], voice)}"
    for model, finding in dict.fromkeys(lessons):
        yield f"The bills for {voice.term(model)} show that {finding}, so the log was read that way."
    yield from _about_the_log(served)
    yield from _about_the_models(served, voice)


def _about_the_log(served: list[Verdict]) -> Iterator[str]:
    requests = [verdict.request for verdict in served]
    counts = {
        "no usage, so reads, writes and costs are predicted": sum([not request.reply.usage for request in requests]),
        "usage that is silent about the cache, so reads are predicted": sum(
            [bool(request.reply.usage and not request.reply.usage.reports_reads) for request in requests]
        ),
        "no usage for the replies that the server keeps, so those are sized by their text, or left out": sum(
            [not one.reply.usage and one.continues.is_history for one in requests if one.continues]
        ),
        "a verdict that hangs on a token estimate near the model's minimum": sum(map(hangs_on_an_estimate, served)),
        "no time, so expiry and races were not judged, and today's prices apply": sum(
            [request.start is None for request in requests]
        ),
        "no time for the response's first byte, so no race with them could be shown": sum(
            [request.start is not None and request.first_byte is None for request in requests]
        ),
        "billed cache use but no marker in the log, so the markers were inferred": sum(
            [v.reading.call.inferred_marks and v.request.gaps.isdisjoint((Gap.MARKERS, Gap.PROMPT)) for v in served]
        ),
    }
    for what, count in counts.items():
        if count:
            yield f"{counted(count, 'request')} {'has' if count == 1 else 'have'} {what}."
    gaps = Counter([gap for request in requests for gap in request.gaps])
    gaps[Gap.HISTORY] = sum([not verdict.reading.call.complete for verdict in served])
    doubts = Counter([verdict.reading.doubt for verdict in served if verdict.reading.doubt])
    for flaw, count in [*sorted(gaps.items()), *doubts.items()]:
        if count:
            yield f"For {counted(count, 'request')}, {flaw.value}." + f" {CAPTURE_ADVICE}" * (flaw == Gap.PROMPT)


def _about_the_models(served: list[Verdict], voice: Voice) -> Iterator[str]:
    def names(models: set[str]) -> str:
        return _names(models, voice)

    used = {verdict.request.rules for verdict in served}
    for label in sorted({rules.label for rules in used if not rules.known}):
        unknown = {rules.model for rules in used if not rules.known and rules.label == label}
        yield f"Not in the rules table: {names(unknown)}. The rules for {voice.name(label)} were assumed."
    if best_effort := {rules.model for rules in used if rules.best_effort}:
        yield f"Caching is best effort for {names(best_effort)}: a miss there may be nobody's fault."
    if unpublished := {rules.model for rules in used if rules.best_effort and rules.ttl().seconds >= _A_DAY}:
        yield f"No lifetime is published for {names(unpublished)}; hits and savings assume a day or more."
    if unpriced := {verdict.request.rules.model for verdict in served if verdict.rates is None}:
        yield (
            f"Left out of the dollar totals for lack of a price: {names(unpriced)}. Losses and savings there are in "
            "tokens of prefill. A --rules file can give a price."
        )
    stored = {verdict.request.rules for verdict in served if verdict.request.stores_for}
    if stored:
        yield "An explicit cache is charged as input once, plus storage for its whole lifetime."
    if no_storage_price := {rules.model for rules in stored if rules.storage_price is None}:
        yield f"Storage is left out for lack of a price: {names(no_storage_price)}."


def about_proxies(assumed: Collection[Rules], voice: Voice) -> Iterator[str]:
    if assumed:
        yield (
            f"Calls to {_names({rules.model for rules in assumed}, voice)} went to a host that is not their maker's. "
            "It was taken for a proxy, so the maker's cache rules and prices were used. If a local model only borrows "
            "the name, give its server under [hosts] in a --rules file."
        )


def about_the_counts(used: Mapping[Rules, Counting], with_ctok: bool, voice: Voice) -> Iterator[str]:
    models: defaultdict[str, set[str]] = defaultdict(set)
    for rules, counting in used.items():
        models[_counted_how(counting, with_ctok, voice)].add(rules.model)
    for how, own in models.items():
        yield f"For {_names(own, voice)}, {how}"


def _counted_how(counting: Counting, with_ctok: bool, voice: Voice) -> str:
    name = voice.name(counting.vocabulary.name)
    rendered = f" Prompts were built with {voice.name(counting.template.name)}." if counting.template else ""
    if counting.is_own:
        return f"tokens were counted with {name}, as the model's own vocabulary.{rendered}"
    told = f"token counts and boundaries come from a stand-in vocabulary, {name}"
    if counting.vocabulary.name == ROUGH:
        told = "no vocabulary was loaded, so token counts are rougher than usual"
    scaled = "calibrated with ctok" if with_ctok else "scaled to billed usage where there is any"
    missing = f" The model's own, {voice.name(counting.missing)}, could not be fetched." * bool(counting.missing)
    return f"{told}; they are {scaled}, and marked ~.{missing}{rendered}"


def _names(models: set[str], voice: Voice) -> str:
    named = ", ".join(voice.term(model) for model in sorted(models)[:_MOST_MODELS_NAMED])
    return named + (f" and {len(models) - _MOST_MODELS_NAMED} more" if len(models) > _MOST_MODELS_NAMED else "")
