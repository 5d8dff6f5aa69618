"""Finds the labels that set a finding's requests apart from the rest. Chances are kept as logarithms."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress

from inspector.breakdown.labels import LabelIndex
from inspector.diagnosis.verdict import Verdict

_WORTH_A_LOOK = math.log(0.1)
_MOST_SHARE = 0.8  # values that more of the requests have set nothing apart
_OF_THE_FAMILY = ("model", "file")  # what a whole family has of these says nothing new

Concentration = dict[str, tuple[str, ...]]  # by label, its values, the commonest first


def concentration(
    labels: LabelIndex, own: Sequence[Verdict], family: Sequence[Verdict], everything: int, unlikely: float
) -> Concentration:
    """`everything` is the number of requests in the log. Chances, `unlikely` too, are logarithms."""
    evidence = _Evidence(labels, own)
    values = evidence.values
    alone = {name: min(evidence.among(family, name), evidence.in_the_log(name, everything)) for name in values}
    parts = {name: having(labels, family, name, values[name]) for name in values if alone[name] <= _WORTH_A_LOOK}
    kept: Concentration = {}
    rest = family
    for name in sorted(parts, key=lambda name: (len(values[name]), name)):
        if len(values[name]) > max(map(len, kept.values()), default=math.inf):
            # A finer label, such as the users of the tenants already named, has to add something to those.
            chance = evidence.among(rest, name)
        else:
            # A release may stand out only within the tenants that it hits.
            chance = min(alone[name], *(evidence.among(part, name) for part in parts.values()))
        if chance <= unlikely:
            kept[name], rest = values[name], having(labels, rest, name, values[name])
    return kept


def having(labels: LabelIndex, verdicts: Sequence[Verdict], name: str, values: Collection[str]) -> list[Verdict]:
    return list(compress(verdicts, map(set(values).__contains__, labels.values(verdicts, name))))


class _Evidence:
    """The chance that a finding's requests have as few values of a label as they do."""

    def __init__(self, labels: LabelIndex, own: Sequence[Verdict]) -> None:
        self._labels = labels
        self._draws = _conversations(own)
        self.values: Concentration = {}
        for name in (*own[0].request.labels, *_OF_THE_FAMILY):
            if name in _OF_THE_FAMILY and len(labels.count(name)) == 1:
                continue
            counts = Counter(labels.values(own, name))
            if None not in counts and len(counts) < self._draws:
                self.values[name] = tuple([value or "" for value, _ in counts.most_common()])

    def among(self, everyone: Sequence[Verdict], name: str) -> float:
        values = self._labels.values(everyone, name)
        part = list(compress(everyone, map(set(self.values[name]).__contains__, values)))
        if len(part) > _MOST_SHARE * len(everyone):
            return 0
        known = len(set(values) - {None})
        inside = log_comb(_conversations(part), self._draws) - log_comb(_conversations(everyone), self._draws)
        return inside + self._choices(name, known)

    def in_the_log(self, name: str, everything: int) -> float:
        counts = self._labels.count(name)
        share = sum([counts[value] for value in self.values[name]]) / everything
        if name in _OF_THE_FAMILY or share > _MOST_SHARE:
            return 0
        return self._draws * math.log(share) + self._choices(name, len(counts))

    def _choices(self, name: str, known: int) -> float:
        """The values were picked after the fact, so any others of that number would have looked as striking."""
        return log_comb(known, len(self.values[name]))


def _conversations(verdicts: Sequence[Verdict]) -> int:
    """The turns of one conversation share their labels, so they are one piece of evidence."""
    return len({verdict.conversation for verdict in verdicts})


def log_comb(among: int, chosen: int) -> float:
    return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
