"""Reads logs and turns what has been read so far into an analysis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from inspector.analysis.result import Analysis, Questions
from inspector.analysis.what_if import rules_of
from inspector.basics.errors import InputError
from inspector.costs.listed import load_prices_meanwhile
from inspector.costs.prices import PriceList
from inspector.diagnosis.diagnose import diagnose
from inspector.fixes.claims import with_claims
from inspector.logs.ahead import Items, is_worth_workers, read_ahead
from inspector.logs.exchange import Exchange, Json, Logged, Unreadable
from inspector.logs.formats import FORMAT_NAMES
from inspector.logs.reader import read
from inspector.logs.rereading import read_again
from inspector.logs.sources import Source
from inspector.prompts.ledger import Ledger
from inspector.prompts.model import Request
from inspector.rules.book import RuleBook
from inspector.text.indexing import GrowingLog
from inspector.tokens.close_counter import CloseCounter
from inspector.tokens.counting import Countings
from inspector.tokens.passages import PassageStore

_LARGEST_BATCH = 128
_EXPECTED = 'expected JSON lines such as {"request": {"model": ..., "messages": [...]}}, or a format that --help lists'


@dataclass(frozen=True)
class Options:
    tokenizer: str | None = None
    rules: Path | None = None
    input_format: str | None = None
    follow: bool = False
    questions: Questions = field(default_factory=Questions)
    chat_template: Path | None = None


class Loader:
    """Not safe for threads: one of them at a time may call `add` and `analyse`."""

    def __init__(self, names: Sequence[str], sources: Sequence[Source], options: Options) -> None:
        self.names = tuple(names)
        self.sources = list(sources)
        self.options = options
        if options.input_format not in (None, *FORMAT_NAMES):
            raise InputError(f"{options.input_format!r} is not one of {', '.join(FORMAT_NAMES)}")
        self._book = RuleBook(options.rules)
        self._other_models = [rules_of(self._book, model) for model in options.questions.as_models]
        self.store = PassageStore(Countings(options.tokenizer, options.chat_template))
        self._ledger = Ledger(self._book, self.store)
        self._prices = PriceList()
        self._counter = CloseCounter(self.store)
        self.replayed = 0
        self.add, self.revise = self._ledger.add, self._ledger.revise

    @property
    def requests(self) -> int:
        return len(self._ledger.requests)

    @property
    def is_following(self) -> bool:
        """A pipe alone is read to its end instead."""
        has_only_pipes = bool(self.sources) and all(source.is_a_pipe for source in self.sources)
        return self.options.follow and not has_only_pipes

    @property
    def fraction_read(self) -> float | None:
        """None when the size is not known."""
        total = sum(source.size or 0 for source in self.sources)
        if not total or any(source.size is None for source in self.sources):
            return None
        return min(sum(source.bytes_read for source in self.sources) / total, 1)

    def items(self, source: Source) -> Iterator[Logged | Unreadable]:
        return read(source, self.options.input_format)

    def body_of(self, request: Request) -> Json | None:
        """None if the log has none, or has changed."""
        return next((exchange.body for _, exchange in self.read_again([request])), None)

    def read_again(self, requests: Iterable[Request]) -> Iterator[tuple[Request, Exchange]]:
        """Those whose bodies the sources still hold."""
        wanted = {(request.file, request.nth_in_file): request for request in requests if request.prompt}
        files = {file for file, _ in wanted}
        for source in [source for source in self.sources if any(map(source.holds, files))]:
            for place, found in read_again(source, self.options.input_format):
                request = wanted.pop(place, None)
                if request and found.body and (found.start, found.call_id) == (request.start, request.call_id):
                    yield request, found
                if not wanted:
                    return

    def load(self, on_item: Callable[[], None] | None = None, workers: bool = False) -> Analysis:
        """Reads every source to its end. `workers` allows other processes to help."""
        load_prices_meanwhile()
        if workers and is_worth_workers(self.sources):
            batches = read_ahead(self.sources, self.options.input_format)
        else:
            batches = chain.from_iterable(map(self._batches, self.sources))
        for batch in batches:
            for item in batch:
                self.add(item)
            if on_item:
                on_item()
        self.require_calls()
        return self.analyse(on_item)

    def _batches(self, source: Source) -> Iterator[Items]:
        """The records of one read. Small ones load a fifth faster when each step takes many in a row."""
        batch, position = [], source.bytes_read
        for item in self.items(source):
            batch.append(item)
            if source.bytes_read != position or len(batch) == _LARGEST_BATCH:
                yield batch
                batch.clear()  # so that the next records take their place in memory
                position = source.bytes_read
        yield batch

    def analyse(self, on_step: Callable[[], None] | None = None, growing: GrowingLog | None = None) -> Analysis:
        """Of all that has been read so far."""
        ledger, self.replayed = self._ledger, 0
        if self.is_following:
            ledger.count_again()

        def count_step() -> None:
            self.replayed += 1
            if on_step:
                on_step()

        counter = self._counter if self._counter.installed and not ledger.has_usage else None
        diagnosis = diagnose(
            self.store, tuple(ledger.requests), self._prices, counter, count_step if on_step else None, growing=growing
        )
        diagnosis = with_claims(diagnosis)
        without_calls = [
            one.name for one in self.sources if not one.in_folder and not any(map(one.holds, ledger.files))
        ]
        questions = self.options.questions
        files = frozenset(one.path.resolve() for one in self.sources if one.path and questions.source)
        return Analysis(
            diagnosis=diagnosis,
            names=self.names,
            timeline=diagnosis.timeline,
            unreadable=tuple(ledger.unreadable),
            without_calls=without_calls,
            duplicates=ledger.duplicates,
            rules_date=self._book.dated,
            used_ctok=self._counter.used and not ledger.has_usage,
            questions=questions,
            files=files,
            countings=dict(self.store.countings.used),
            taken_for_proxies=ledger.taken_for_proxies,
            other_models=self._other_models,
        ).in_scope()

    def require_calls(self) -> None:
        """One log that holds a model call is enough."""
        if not self._ledger.requests:
            source = self.sources[0]
            name = ", ".join(self.names) if source.in_folder else source.name
            has_others = len(self.sources) > 1 and not source.in_folder
            others = ", and no other log holds a model call" if has_others else ""
            raise InputError(f"{name}: {self._why_unusable(source)}{others}; {_EXPECTED}")

    def _why_unusable(self, source: Source) -> str:
        if not source.bytes_read and not source.in_folder:
            return "it is empty"
        for file, line, reason, _ in self._ledger.unreadable:
            if source.holds(file):
                return f"no model call could be read (line {line}: {reason})"
        return "it holds no model call"
