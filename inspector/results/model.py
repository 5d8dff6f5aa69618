"""The values of a result. docs/reference/json.md describes each field under the same name."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Summary:
    requests: int
    failed: int
    unjudged: int
    unreadable: int
    duplicates: int
    predicted_requests: int
    input_tokens: int
    read_tokens: int
    write_tokens: int
    lost_tokens: int
    hit_rate: float
    cost_usd: float | None
    uncached_usd: float | None
    lost_usd: float | None
    predictions_checked: int
    predictions_matched: int
    unreadable_calls: int = 0
    # A report that an earlier release saved lacks these.
    new_tokens: int | None = None
    repeated_tokens: int | None = None
    ceiling: float | None = None
    lost_seconds: float | None = None


@dataclass(frozen=True)
class Family:
    name: str
    id: str
    requests: int
    title: str
    input_tokens: int
    read_tokens: int
    lost_tokens: int
    new_tokens: int
    repeated_tokens: int
    cost_usd: float | None


@dataclass(frozen=True)
class Variable:
    path: str
    label: str
    examples: tuple[str, ...]
    per: str


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int


@dataclass(frozen=True)
class Finding:
    id: str
    kind: str
    family: str
    cause: str
    change: str | None
    path: str | None
    title: str
    requests: tuple[int, ...] = field(repr=False)
    first_seen: float | None
    last_seen: float | None
    began_mid_log: bool
    has_stopped: bool
    hit_rate_before: float | None
    hit_rate_since: float | None
    concentrated_in: Mapping[str, tuple[str, ...]]
    lost_tokens: int
    lost_usd: float | None
    varies: tuple[Variable, ...]
    source: tuple[SourceLine, ...]
    doubtful_source: tuple[SourceLine, ...]
    example: int
    evidence: str
    advice: str


@dataclass(frozen=True)
class Recipe:
    framework: str
    text: str


@dataclass(frozen=True)
class Step:
    fix: str
    findings: tuple[str, ...]
    path: str | None
    change: str
    before: str | None
    after: str | None
    saves_usd: float | None
    hit_rate_after: float
    joint_with_next: bool
    saves_tokens: int
    recipe: Recipe | None = None
    saves_seconds: float | None = None


@dataclass(frozen=True)
class WhatIf:
    model: str
    hit_rate: float
    cost_usd: float | None
    cost_with_plan_usd: float | None


@dataclass(frozen=True)
class TradeOff:
    name: str
    change: str
    saves_usd: float
    gives_up: str


@dataclass(frozen=True)
class Group:
    by: str
    value: str | None
    requests: int
    input_tokens: int
    read_tokens: int
    lost_tokens: int
    hit_rate: float
    cost_usd: float | None
    lost_usd: float | None


@dataclass(frozen=True)
class Projection:
    span_seconds: float
    cost_usd: float
    saves_usd: float
    requests_per_day: int | None = None


@dataclass(frozen=True)
class TtlChoice:
    name: str
    cost_usd: float


@dataclass(frozen=True)
class Repeats:
    identical: int
    identical_usd: float | None
    similar: int
    similar_usd: float | None


@dataclass(frozen=True)
class Unreadable:
    file: str
    line: int
    reason: str
    is_a_call: bool


@dataclass(frozen=True)
class Tokens:
    input: int
    read: int
    write: int


@dataclass(frozen=True)
class Divergence:
    path: str
    byte: int | None
    token: int


@dataclass(frozen=True)
class Breakpoint:
    path: str
    state: str
    ttl: str
    tokens: int
    denied_by_bill: bool


@dataclass(frozen=True)
class Reason:
    cause: str
    evidence: str
    advice: str


@dataclass(frozen=True)
class Request:
    number: int
    file: str
    line: int
    start: float | None
    model: str
    family: str | None
    conversation: str | None
    labels: Mapping[str, str]
    outcome: str
    is_predicted: bool
    unjudged: bool
    causes: tuple[str, ...]
    change: str | None
    baseline: int | None
    divergence: Divergence | None
    breakpoints: tuple[Breakpoint, ...]
    predicted: Tokens
    billed: Tokens | None
    lost_tokens: int
    lost_usd: float | None
    cost_usd: float | None
    reasons: tuple[Reason, ...]
    caveats: tuple[str, ...]
    provider_diagnosis: str | None
    new_tokens: int
    repeated_tokens: int
