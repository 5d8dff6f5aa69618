"""Every fix that can be proposed."""

from inspector.fixes.case import Case
from inspector.fixes.fix import Fix
from inspector.fixes.kinds import (
    add_breakpoint,
    best_layout,
    client_switch,
    drop_breakpoint,
    host_remedy,
    implicit_mode,
    keep_alive,
    keep_history,
    more_room,
    move_volatile,
    oldest_first,
    other_ttl,
    pin_setting,
    shorter_storage,
    sort_data,
    split_turns,
    stable_order,
    stable_tools,
    turn_on,
    warm_first,
)

_MODULES = (
    turn_on,
    implicit_mode,
    host_remedy,
    more_room,
    client_switch,
    pin_setting,
    stable_tools,
    sort_data,
    keep_history,
    oldest_first,
    split_turns,
    move_volatile,
    best_layout,
    stable_order,
    add_breakpoint,
    drop_breakpoint,
    warm_first,
    other_ttl,
    keep_alive,
    shorter_storage,
)


def candidates(case: Case) -> list[Fix]:
    """In the order in which they are applied."""
    client, fixes = case.family.client, []
    for module in _MODULES:
        with case.diagnosis.setbacks.around(f"the fix {module.__name__.rpartition('.')[2]}"):
            fixes += [fix for fix in module.propose(case) if client is None or fix.is_open_to(client)]
    return sorted(fixes, key=lambda fix: fix.stage)
