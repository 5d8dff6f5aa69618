"""Every fix that can be proposed."""

from inspector.fixes.case import Case
from inspector.fixes.fix import Fix
from inspector.fixes.kinds import (
    add_breakpoint,
    best_layout,
    client_switch,
    drop_breakpoint,
    explicit_cache,
    host_remedy,
    keep_alive,
    keep_history,
    more_room,
    move_volatile,
    other_ttl,
    pad_prefix,
    pin_setting,
    stable_order,
    stable_tools,
    turn_on,
    warm_first,
)

_MODULES = (
    turn_on,
    host_remedy,
    more_room,
    client_switch,
    pin_setting,
    stable_tools,
    keep_history,
    move_volatile,
    best_layout,
    stable_order,
    pad_prefix,
    add_breakpoint,
    drop_breakpoint,
    warm_first,
    other_ttl,
    keep_alive,
    explicit_cache,
)


def candidates(case: Case) -> list[Fix]:
    """The fixes to try on a family, in the order in which they are applied."""
    client, fixes = case.family.client, []
    for module in _MODULES:
        with case.diagnosis.setbacks.around(f"the fix {module.__name__.rpartition('.')[2]}"):
            fixes += [fix for fix in module.propose(case) if client is None or fix.is_open_to(client)]
    return sorted(fixes, key=lambda fix: fix.stage)
