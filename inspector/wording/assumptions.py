"""What the diagnosis had to assume, and what it could not judge."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from inspector.basics.display import counted
from inspector.caches.file_order import direction, untimed_files
from inspector.diagnosis.verdict import Verdict
from inspector.hosts.lesson import Lesson
from inspector.logs.exchange import Doubt, Gap
from inspector.prompts.quoting import Quoting
from inspector.rules.model import Rules
from inspector.tokens.counting import Counting
from inspector.tokens.vocabulary import ROUGH
from inspector.wording.evidence import hangs_on_an_estimate, refusal
from inspector.wording.host_evidence import CAPTURE_ADVICE

_MOST_MODELS_NAMED = 6
_A_DAY = 86400


def assumptions(verdicts: Sequence[Verdict], lessons: Sequence[Lesson], quoting: Quoting) -> Iterator[str]:
    tally = _Tally(verdicts)
    if refused := tally.refused:
        others = f" and {len(refused) - 1:,} more" if len(refused) > 1 else ""
        yield f"In #{refused[0].number}{others}: {refusal(refused[0], quoting)}"
    for model, finding in dict.fromkeys(lessons):
        yield f"The bills for {quoting.term(model)} show that {finding}, so the log was read that way."
    yield from _about_the_order(verdicts, quoting) if tally.untimed else ()
    yield from _about_the_log(tally)
    yield from _about_the_models(tally, quoting)


class _Tally:
    """Taken in one pass, since a long log's requests are slow to visit."""

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        self.refused: list[Verdict] = []  # calls that were to create an explicit cache
        self.used: set[Rules] = set()
        self.unpriced: set[str] = set()
        self.stored: set[Rules] = set()
        self.gaps: Counter[Gap] = Counter()
        self.doubts: Counter[Doubt] = Counter()
        self.unbilled = self.silent = self.unsized_replies = self.near_minimum = 0
        self.untimed = self.no_first_byte = self.inferred = 0
        for verdict in verdicts:
            if not verdict.request.failed:
                self._add(verdict)
            elif verdict.request.stores_for:
                self.refused.append(verdict)

    def _add(self, verdict: Verdict) -> None:
        request, reading, usage = verdict.request, verdict.reading, verdict.request.reply.usage
        self.used.add(request.rules)
        if verdict.rates is None:
            self.unpriced.add(request.rules.model)
        if request.stores_for:
            self.stored.add(request.rules)
        if usage is None:
            self.unbilled += 1
            if request.continues_a_history:
                self.unsized_replies += 1
        elif not usage.reports_reads:
            self.silent += 1
        if hangs_on_an_estimate(verdict):
            self.near_minimum += 1
        if request.start is None:
            self.untimed += 1
        elif request.first_byte is None:
            self.no_first_byte += 1
        if reading.call.inferred_marks and request.gaps.isdisjoint((Gap.MARKERS, Gap.PROMPT)):
            self.inferred += 1
        for gap in request.gaps:
            self.gaps[gap] += 1
        if not reading.call.complete:
            self.gaps[Gap.HISTORY] += 1
        if reading.doubt:
            self.doubts[reading.doubt] += 1


def _about_the_order(verdicts: Sequence[Verdict], quoting: Quoting) -> Iterator[str]:
    for file, requests in untimed_files([verdict.request for verdict in verdicts]).items():
        if requests[0].number > requests[-1].number:
            yield f"{quoting.name(file)} has no times and its conversations run backwards, so it was read from its end."
        elif (found := direction(requests)).is_out_of_order:
            yield (
                f"{quoting.name(file)} has no times, and {found.backward:,} requests stand in front of the turn that "
                "they continue. If they were not sent in this order, the findings can be wrong: log the times."
            )


def _about_the_log(tally: _Tally) -> Iterator[str]:
    counts = {
        "no usage, so reads, writes and costs are predicted": tally.unbilled,
        "usage that is silent about the cache, so reads are predicted": tally.silent,
        "no usage for the replies that the server keeps, so those are sized by their text, or left out": (
            tally.unsized_replies
        ),
        "a verdict that hangs on a token estimate near the model's minimum": tally.near_minimum,
        "no time, so expiry and races were not judged, and today's prices apply": tally.untimed,
        "no time for the response's first byte, so a race shows only where two calls start together": (
            tally.no_first_byte
        ),
        "billed cache use but no marker in the log, so the markers were inferred": tally.inferred,
    }
    for what, count in counts.items():
        if count:
            yield f"{counted(count, 'request')} {'has' if count == 1 else 'have'} {what}."
    for flaw, count in [*sorted(tally.gaps.items()), *tally.doubts.items()]:
        if count:
            advice = f" {CAPTURE_ADVICE}" if flaw == Gap.PROMPT else ""
            yield f"For {counted(count, 'request')}, {flaw.value}.{advice}"


def _about_the_models(tally: _Tally, quoting: Quoting) -> Iterator[str]:
    def names(models: set[str]) -> str:
        return _names(models, quoting)

    used = tally.used
    for label in sorted({rules.label for rules in used if not rules.known}):
        unknown = {rules.model for rules in used if not rules.known and rules.label == label}
        yield f"Not in the rules table: {names(unknown)}. The rules for {quoting.name(label)} were assumed."
    if best_effort := {rules.model for rules in used if rules.best_effort}:
        yield f"Caching is best effort for {names(best_effort)}: a miss there may be nobody's fault."
    if unpublished := {rules.model for rules in used if rules.best_effort and rules.ttl().seconds >= _A_DAY}:
        yield f"No lifetime is published for {names(unpublished)}; hits and savings assume a day or more."
    if tally.unpriced:
        yield (
            f"Left out of the dollar totals for lack of a price: {names(tally.unpriced)}. Losses and savings there "
            "are in tokens of prefill. A --rules file can give a price."
        )
    if tally.stored:
        yield "An explicit cache is charged as input once, plus storage for its whole lifetime."
    if no_storage_price := {rules.model for rules in tally.stored if rules.storage_price is None}:
        yield f"Storage is left out for lack of a price: {names(no_storage_price)}."


def about_proxies(assumed: Collection[Rules], quoting: Quoting) -> Iterator[str]:
    if assumed:
        yield (
            f"Calls to {_names({rules.model for rules in assumed}, quoting)} went to a host that is not their maker's. "
            "It was taken for a proxy, so the maker's cache rules and prices were used. If a local model only borrows "
            "the name, give its server under [hosts] in a --rules file."
        )


def about_the_counts(used: Mapping[Rules, Counting], with_ctok: bool, quoting: Quoting) -> Iterator[str]:
    models: defaultdict[str, set[str]] = defaultdict(set)
    for rules, counting in used.items():
        models[_counted_how(counting, with_ctok, quoting)].add(rules.model)
    for how, own in models.items():
        yield f"For {_names(own, quoting)}, {how}"


def _counted_how(counting: Counting, with_ctok: bool, quoting: Quoting) -> str:
    name = quoting.name(counting.vocabulary.name)
    rendered = f" Prompts were built with {quoting.name(counting.template.name)}." if counting.template else ""
    if counting.is_own:
        return f"tokens were counted with {name}, as the model's own vocabulary.{rendered}"
    told = f"token counts and boundaries come from a stand-in vocabulary, {name}"
    if counting.vocabulary.name == ROUGH:
        told = "no vocabulary was loaded, so token counts are rougher than usual"
    scaled = "calibrated with ctok" if with_ctok else "scaled to billed usage where there is any"
    missing = f" The model's own, {quoting.name(counting.missing)}, could not be fetched." if counting.missing else ""
    return f"{told}; they are {scaled}, and marked ~.{missing}{rendered}"


def _names(models: set[str], quoting: Quoting) -> str:
    named = ", ".join(quoting.term(model) for model in sorted(models)[:_MOST_MODELS_NAMED])
    return named + (f" and {len(models) - _MOST_MODELS_NAMED} more" if len(models) > _MOST_MODELS_NAMED else "")
