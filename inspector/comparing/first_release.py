"""Reads a report of release 0.1.0, whose findings have no id and no kind, and whose steps name no finding."""

import re

from inspector.logs.exchange import Json
from inspector.rules.public import public_path

_CAUSES_MENDED = {
    "move_volatile": ("changed",),
    "stable_order": ("changed",),
    "keep_history": ("changed",),
    "pin_setting": ("setting_changed", "rerouted"),
    "add_breakpoint": ("no_breakpoint", "lookback"),
    "warm_first": ("raced",),
    "longer_ttl": ("expired",),
    "keep_alive": ("expired",),
    "shorter_ttl": ("never_read",),
    "drop_breakpoints": ("never_read",),
}


def loose_id(cause: str, path: str | None) -> str:
    """The cause, and for a change the part of the body. That release split one fault into several findings."""
    part = re.split(r"[.\[]", public_path(path or ""))[0]
    return f"{cause} in {part}" if cause in ("changed", "setting_changed") else cause


def migrated(report: Json) -> Json:
    mended = [
        [loose_id(cause, step["path"]) for cause in _CAUSES_MENDED.get(step["fix"], ())] for step in report["plan"]
    ]
    faults = {name for names in mended for name in names}
    listed = list(report["findings"])
    if "never_read" in faults:
        listed.append({"cause": "never_read", "path": None, "change": None, "lost_tokens": 0, "lost_usd": None})
    findings: dict[str, Json] = {}
    for old in listed:
        name = loose_id(old["cause"], old["path"])
        kind = "fault" if name in faults else "unexplained" if name == "unexplained" else "expected"
        if merged := findings.get(name):
            merged["lost_tokens"] += old["lost_tokens"]
            merged["lost_usd"] = (merged["lost_usd"] or 0) + (old["lost_usd"] or 0) or merged["lost_usd"]
            merged["changes"].append(old["change"])
            merged["paths"].append(old["path"])
        else:
            findings[name] = old | {"id": name, "kind": kind, "changes": [old["change"]], "paths": [old["path"]]}
    return {
        "summary": {"unjudged": 0} | report["summary"],
        "findings": list(findings.values()),
        "plan": [
            step | {"findings": [name for name in names if name in findings]}
            for step, names in zip(report["plan"], mended, strict=True)
        ],
    }
