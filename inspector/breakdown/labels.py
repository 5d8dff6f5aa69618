"""Every request's labels: those in the log, and the four that the product gives."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import chain

from inspector.basics.display import family_name, listed, visible
from inspector.basics.errors import InputError
from inspector.diagnosis.conversations import conversation_labels
from inspector.diagnosis.verdict import Verdict
from inspector.prompts.labels import ALWAYS_THERE
from inspector.rules.public import is_public_label, public_name

_MOST_LISTED = 30


class LabelIndex:
    def __init__(self, timeline: Sequence[Verdict]) -> None:
        self._timeline = timeline
        self._given: dict[str, Counter[str]] = {}

    @cached_property
    def conversations(self) -> dict[int, str]:
        return conversation_labels(self._timeline)

    def of(self, verdict: Verdict) -> dict[str, str]:
        return {
            **verdict.request.labels,
            **{name: value for name in ALWAYS_THERE if (value := self.value(verdict, name))},
        }

    def value(self, verdict: Verdict, name: str) -> str | None:
        if name not in ALWAYS_THERE:
            return verdict.request.labels.get(name)
        match name:
            case "model":
                return verdict.request.rules.model
            case "family":
                return family_name(verdict.family) if verdict.family else None
            case "conversation":
                return self.conversations[verdict.number] or None
        return verdict.request.file

    @cached_property
    def counts(self) -> dict[str, Counter[str]]:
        """By name, the number of requests with each value. Both are in order of first appearance."""
        return self._logged | {name: self.count(name) for name in ALWAYS_THERE}

    def count(self, name: str) -> Counter[str]:
        """The number of requests with each value of one label, which is quicker than counting all labels."""
        if name not in ALWAYS_THERE:
            return self._logged[name]
        if name not in self._given:
            self._given[name] = Counter(filter(None, self.values(self._timeline, name)))
        return self._given[name]

    @cached_property
    def _logged(self) -> dict[str, Counter[str]]:
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        labelled = [labels.items() for verdict in self._timeline if (labels := verdict.request.labels)]
        for (name, value), count in Counter(chain.from_iterable(labelled)).items():
            counts[name][value] = count
        return dict(counts)

    def values(self, verdicts: Sequence[Verdict], name: str) -> list[str | None]:
        """The same as `value` for each verdict, but quicker."""
        match name:
            case "model":
                return [verdict.request.rules.model for verdict in verdicts]
            case "file":
                return [verdict.request.file for verdict in verdicts]
            case "family" | "conversation":
                return [self.value(verdict, name) for verdict in verdicts]
        return [verdict.request.labels.get(name) for verdict in verdicts]

    def require(self, name: str, redact: bool) -> None:
        if name not in self.counts:
            names = [known for known in self.counts if not redact or is_public_label(known)]
            raise InputError(f"no request has the label {name!r}{hint(name, names)}; the log has {some(names)}")


class LabelQuoting:
    """Labels as a report shows them. Redacted values are numbered, since the hash of a name could be guessed."""

    def __init__(self, labels: LabelIndex, redact: bool, asked_for: Collection[str]) -> None:
        self._labels, self._redact, self._asked_for = labels, redact, asked_for
        self._numbers: dict[str, dict[str, int]] = {}

    def name(self, name: str) -> str:
        return self._private_names.get(name) or visible(name)

    def value(self, name: str, value: str) -> str:
        if not self._redact or name in ALWAYS_THERE:
            return visible(public_name(value) if self._redact and name == "model" else value)
        if name not in self._numbers:
            self._numbers[name] = {one: number for number, one in enumerate(self._labels.counts[name], 1)}
        return f"{self.name(name)}-{self._numbers[name][value]}"

    @cached_property
    def _private_names(self) -> dict[str, str]:
        names = self._labels.counts if self._redact else ()
        private = [name for name in names if name not in self._asked_for and not is_public_label(name)]
        return {name: f"label{number}" for number, name in enumerate(private, 1)}


def hint(word: str, known: Collection[str]) -> str:
    by_lower_case = {one.lower(): one for one in known}
    return "".join(f" (is it {by_lower_case[close]!r}?)" for close in get_close_matches(word.lower(), by_lower_case, 1))


def some(names: Collection[str]) -> str:
    return listed(sorted(names), _MOST_LISTED)
