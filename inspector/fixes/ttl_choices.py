"""What the prompts as logged would cost under each lifetime."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from inspector.diagnosis.totals import Totals
from inspector.fixes.case import Case
from inspector.fixes.fix import Fix
from inspector.fixes.kinds.keep_alive import KeepAlive, can_keep_alive
from inspector.fixes.kinds.other_ttl import OtherTtl, has_a_choice, ttl_setting
from inspector.fixes.trials import Trials


class TtlChoice(NamedTuple):
    name: str
    cost_usd: float


class TtlChoices:
    def __init__(self) -> None:
        self._extra: dict[str, float] = defaultdict(float)
        self._short: set[str] = set()
        self._long: set[str] = set()

    def add(self, case: Case, trials: Trials, candidates: Sequence[Fix]) -> None:
        offered = {call.request.rules: call for call in case.calls if call.marks and has_a_choice(call)}
        client = case.family.client
        if not offered or not case.is_priced or (client and not ttl_setting(case.family, longer=True)):
            return
        self._short.update(rules.ttls[0].name for rules in offered)
        self._long.update(rules.ttls[-1].name for rules in offered)
        fixes: list[Fix] = [OtherTtl(case, (), longer=False), OtherTtl(case, (), longer=True)]
        keep_alive = KeepAlive(case, (), long=False)
        if any(map(can_keep_alive, offered.values())) and (not client or keep_alive.is_open_to(client)):
            fixes.append(keep_alive)
        tried = {fix.shared_as: fix for fix in candidates}
        for fix in fixes:
            self._extra[fix.name] += trials.run((tried.get(fix.shared_as, fix),)).cost - trials.as_sent.cost

    def priced(self, totals: Totals) -> tuple[TtlChoice, ...]:
        """Empty unless there is a choice, and the log has times."""
        if totals.cost_usd is None or totals.uncached_usd is None or not self._extra or not totals.span:
            return ()
        short, long = (f"{' or '.join(sorted(names))} TTL" for names in (self._short, self._long))
        names = {"shorter_ttl": short, "longer_ttl": long, "keep_alive": f"{short} with keep-alive"}
        priced = [
            TtlChoice(name, totals.cost_usd + self._extra[fix]) for fix, name in names.items() if fix in self._extra
        ]
        return (TtlChoice("no caching", totals.uncached_usd), *priced)
