"""Finds the set of fixes that makes one family cheapest, and the order in which to make them."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from inspector.caches.entries import Cause
from inspector.diagnosis.patterns import Pattern
from inspector.families.sharing import LEAST_MOVE
from inspector.fixes.fix import Fix, Stage, in_order_of_use
from inspector.fixes.trials import Trial, Trials

LEAST_SAVING = 0.01  # of what the family costs
_MOST_ROUNDS = 4
_OF_BREAKPOINTS = (Stage.HISTORY_BREAKPOINTS, Stage.BREAKPOINTS, Stage.FEES)


class Gain(NamedTuple):
    """What the fixes for one cause win, given those before them."""

    fixes: tuple[Fix, ...]  # the first names the step, and the others serve it
    unpaid: Trial  # before the first of the fixes that pay only together with it
    before: Trial
    after: Trial
    joint: bool  # it pays only with the next one, which carries the saving

    @property
    def fix(self) -> Fix:
        return self.fixes[0]

    @property
    def patterns(self) -> list[Pattern]:
        """The patterns that it mends: those of the fix that names the step first, the costliest in front."""
        own = [one for fix in self.fixes for one in sorted(fix.patterns, key=lambda pattern: -pattern.lost_tokens)]
        # A fan-out stops racing once it can read what was sent before it began.
        before, after = (trial.at_stake.get(Cause.RACED, 0) for trial in (self.before, self.after))
        if self.fix.moves_text and 2 * after < before:
            own += self.fix.case.open_patterns((Cause.RACED,))
        return list({pattern.key: pattern for pattern in own}.values())

    @property
    def saving(self) -> float:
        return 0 if self.joint else max(self.unpaid.cost - self.after.cost, 0)

    @property
    def saved_tokens(self) -> int:
        """How many fewer input tokens have to be computed, since they are read from the cache."""
        before, after = (trial.input_tokens - trial.read_tokens for trial in (self.unpaid, self.after))
        return 0 if self.joint else max(before - after, 0)

    def among(self, numbers: Container[int]) -> "Gain":
        """What it wins on some of the requests, when all of them get it."""
        places = [at for at, call in enumerate(self.fix.case.calls) if call.request.number in numbers]
        return self._replace(unpaid=self.unpaid.of(places), before=self.before.of(places), after=self.after.of(places))


class FixSearch:
    def __init__(self, trials: Trials, candidates: Sequence[Fix]) -> None:
        self._trials, self._candidates = trials, candidates
        self._least = LEAST_SAVING * trials.as_sent.cost
        self._choices: defaultdict[Hashable, list[Fix]] = defaultdict(list)
        for fix in candidates:
            self._choices[fix.choice].append(fix)

    def gains(self) -> list[Gain]:
        return list(self._in_order(self._best_set()))

    def _best_set(self) -> list[Fix]:
        """Starts with all fixes and takes some out. Adding them one by one would miss faults that hide each other."""
        chosen = {choice: fixes[0] for choice, fixes in self._choices.items() if fixes[0].eager}
        firsts = [fixes[0] for fixes in reversed(self._choices.values())]
        choices = [fix.choice for fix in sorted(firsts, key=_turn_to_be_judged)]
        pending = choices
        for _ in range(_MOST_ROUNDS):
            changed = []
            for choice in pending:
                current = chosen.pop(choice, None)
                if best := self._best_for(choice, list(chosen.values()), current):
                    chosen[choice] = best
                if best is not current:
                    changed.append(choice)
            if not changed:
                break
            retry_all = any(_rewrites(self._choices[choice][0]) or choice in chosen for choice in changed)
            pending = [
                choice for choice in choices if retry_all or choice in chosen or not self._choices[choice][0].eager
            ]
        return self._with_the_better_of_rivals(list(chosen.values()))

    def _with_the_better_of_rivals(self, chosen: list[Fix]) -> list[Fix]:
        """Keeping history and ending the entry in front of its change each make the other needless."""
        sets = [
            [fix for fix in chosen if fix is not kept] + [rival]
            for kept in chosen
            if kept.stage == Stage.HISTORY
            for rival in self._candidates
            if rival.stage == Stage.HISTORY_BREAKPOINTS and all(rival.choice != fix.choice for fix in chosen)
        ]
        best = min(sets, key=lambda fixes: self._run(fixes).cost, default=chosen)
        return best if self._run(best).cost < self._run(chosen).cost - self._least else chosen

    def _best_for(self, choice: Hashable, others: list[Fix], current: Fix | None) -> Fix | None:
        if current and self._choices[choice] == [current] and self._is_plainly_needed(current, others):
            return current
        fixes, without, best = self._choices[choice], self._run(others), None
        to_beat = without.cost - self._least
        floors = self._trials.without_fees(without) if any(fix.wins_only_fees for fix in fixes) else None
        for fix in fixes:
            if fix is current or fix.is_worth_trying(without.at_stake, self._least):
                trial = self._trials.under(
                    to_beat, in_order_of_use([*others, fix]), floors if fix.wins_only_fees else None
                )
                if trial and (not fix.moves_text or _typical_win(without, trial) >= LEAST_MOVE):
                    best, to_beat = fix, trial.cost
        return best

    def _is_plainly_needed(self, fix: Fix, others: list[Fix]) -> bool:
        """Whether the start of a replay without it shows that.

        This is asked only of the likeliest fix, since ordering the steps needs whole replays without the others.
        """
        if not _rewrites(fix) or fix is not max([fix, *others], key=_loss):
            return False
        trial, without = self._run([*others, fix]), in_order_of_use(others)
        if self._trials.under(math.nextafter(trial.cost + self._least, math.inf), without):
            return False
        # Wins under the least cannot make up half of this many tokens.
        enough = 2 * LEAST_MOVE * len(trial.reads)
        return not fix.moves_text or sum(_wins(self._trials.reads_so_far(without), trial.reads)) >= enough

    def _in_order(self, fixes: list[Fix]) -> Iterator[Gain]:
        """The cause that loses most comes first. One that wins nothing yet is followed by what it needs."""
        left = sorted(self._by_cause(fixes), key=lambda step: (-_loss(step[0]), step[0].stage))
        done: list[Fix] = []
        waiting: list[Gain] = []
        counted = latest = self._trials.as_sent
        while left:
            step = min(left, key=lambda one: self._run([*done, *one]).cost) if waiting else left[0]
            left.remove(step)
            done += step
            before, latest = latest, self._run(done)
            joint = counted.cost - latest.cost < self._least
            waiting.append(Gain(fixes=step, unpaid=counted, before=before, after=latest, joint=joint))
            if not joint:
                yield from waiting
                counted, waiting = latest, []

    def _by_cause(self, fixes: list[Fix]) -> list[tuple[Fix, ...]]:
        """A breakpoint that a change of text calls for belongs to that change."""
        steps = {fix: [fix] for fix in in_order_of_use(fixes)}
        leads = sorted(filter(_rewrites, fixes), key=_loss, reverse=True)
        for fix in [fix for fix in steps if fix.stage in _OF_BREAKPOINTS and "breakpoint" in fix.name]:
            twins = [one for one in steps if one is not fix and (one.name, one.patterns) == (fix.name, fix.patterns)]
            if lead := next((lead for lead in leads if self._serves(fix, lead)), twins[0] if twins else None):
                steps[lead] += steps.pop(fix)
        return [tuple(step) for step in steps.values()]

    def _serves(self, fix: Fix, lead: Fix) -> bool:
        if any(pattern in lead.patterns for pattern in fix.patterns):
            return True
        # Where a family sends no breakpoint at all, that is a cause in its own right.
        if lead.stage == Stage.SETTINGS or _loss(fix) >= _loss(lead) or not any(one.marks for one in fix.case.calls):
            return False
        costs = [self._run(fixes).cost for fixes in ([], [fix], [lead], [lead, fix])]
        return costs[2] - costs[3] > max(costs[0] - costs[1], 0) + self._least

    def _run(self, fixes: Iterable[Fix]) -> Trial:
        return self._trials.run(in_order_of_use(fixes))


def _loss(fix: Fix) -> int:
    return sum([pattern.lost_tokens for pattern in fix.patterns])


def _turn_to_be_judged(fix: Fix) -> tuple[bool, ...]:
    """Of two fixes that make each other needless, the one that is judged first goes.

    A breakpoint or a TTL has to win on top of the mended text, and giving up an entry only after all else. Text that
    only needs a stable order or spacing is not moved.
    """
    return fix.stage == Stage.FEES, _rewrites(fix), fix.stage == Stage.ARRANGEMENT


def _rewrites(fix: Fix) -> bool:
    return fix.stage < Stage.BREAKPOINTS and fix.stage != Stage.HISTORY_BREAKPOINTS


def _typical_win(before: Trial, after: Trial) -> float:
    """Half of all tokens won are won on requests that win at least this many. A plain median would be all noise."""
    wins = sorted(_wins(before.reads, after.reads))
    totals = list(accumulate(wins))
    return wins[bisect_left(totals, totals[-1] / 2)] if wins else 0


def _wins(reads_before: Sequence[float], reads_after: Sequence[float]) -> list[float]:
    return [new - old for old, new in zip(reads_before, reads_after, strict=False) if new > old]
