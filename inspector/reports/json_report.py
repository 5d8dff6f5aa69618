"""The analysis as JSON. docs/reports.md describes each field."""

from collections.abc import Iterator

import orjson

from inspector.analysis import Analysis
from inspector.diagnosis import evidence
from inspector.diagnosis.hurdle_names import name_of
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import compact_json, family_name, visible
from inspector.fixes.findings import Finding
from inspector.fixes.planner import Step
from inspector.fixes.wording import Adviser, finding_advice, finding_evidence
from inspector.logs.exchange import Json, Tokens

VERSION = 1


def json_report(analysis: Analysis, redact: bool = False) -> Iterator[str]:
    """In pieces, with one request to a line, so that a large report is never held whole."""
    voice = Voice(set_quote="`{}`".format, redact=redact)
    plan, totals = analysis.plan, analysis.totals
    monthly_cost = plan.over_thirty_days(totals.cost_usd)
    projection = {
        "span_seconds": totals.span,
        "cost_usd": monthly_cost,
        "saves_usd": plan.over_thirty_days(plan.saves_usd),
    }
    head = {
        "version": VERSION,
        "summary": _summary(analysis),
        "findings": [_finding(analysis, finding, voice) for finding in analysis.findings],
        "plan": [_step(step, voice) for step in plan.steps],
        "ttl_choices": [choice._asdict() for choice in plan.ttl_choices],
        "projection_30_days": None if monthly_cost is None else projection,
        "repeats": analysis.repeats._asdict(),
        "assumptions": analysis.assumptions(voice),
        "unreadable": [item._replace(file=visible(item.file))._asdict() for item in analysis.unreadable],
    }
    yield orjson.dumps(head, option=orjson.OPT_INDENT_2).decode().removesuffix("\n}") + ',\n  "requests": ['
    adviser = analysis.adviser(voice)
    for index, verdict in enumerate(analysis.verdicts):
        yield f"{',' * bool(index)}\n    {orjson.dumps(_request(analysis, verdict, adviser, voice)).decode()}"
    yield "\n  ]\n}\n"


def _summary(analysis: Analysis) -> Json:
    totals = analysis.totals
    return {
        "requests": totals.requests,
        "failed": totals.failed,
        "unjudged": totals.unjudged,
        "unreadable": len(analysis.unreadable),
        "duplicates": analysis.duplicates,
        "predicted_requests": totals.predicted,
        "input_tokens": totals.input_tokens,
        "read_tokens": totals.read_tokens,
        "write_tokens": totals.write_tokens,
        "lost_tokens": totals.lost_tokens,
        "hit_rate": totals.hit_rate,
        "cost_usd": _rounded(totals.cost_usd),
        "uncached_usd": _rounded(totals.uncached_usd),
        "lost_usd": _rounded(totals.lost_usd),
        "predictions_checked": totals.checked,
        "predictions_matched": totals.matched,
    }


def _finding(analysis: Analysis, finding: Finding, voice: Voice) -> Json:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "family": family_name(finding.key.family),
        "cause": finding.cause,
        "change": finding.change,
        "path": finding.path and voice.bare_path(finding.path),
        "requests": finding.requests,
        "first_seen": finding.first_seen,
        "last_seen": finding.last_seen,
        "lost_tokens": finding.lost_tokens,
        "lost_usd": _rounded(finding.lost_usd),
        "varies": [
            {
                "path": voice.bare_path(path),
                "label": visible(voice.sample(label)),
                "examples": [] if voice.redact else [visible(voice.sample(example)) for example in examples],
                "per": per.name.lower(),
            }
            for path, label, examples, per in finding.varies
        ],
        "example": finding.example,
        "evidence": finding_evidence(analysis.diagnosis, finding, voice),
        "advice": finding_advice(analysis.diagnosis, finding, voice),
    }


def _step(step: Step, voice: Voice) -> Json:
    told = step.fix.advice(voice)
    return {
        "fix": step.fix.name,
        "findings": step.findings,
        "path": told.path and voice.bare_path(told.path),
        "change": told.change,
        "before": told.before and compact_json(told.before),
        "after": told.after and compact_json(told.after),
        "saves_usd": _rounded(step.saves_usd),
        "hit_rate_after": step.hit_rate_after,
        "joint_with_next": step.joint,
    }


def _request(analysis: Analysis, verdict: Verdict, adviser: Adviser, voice: Voice) -> Json:
    request, prompt, found = verdict.request, verdict.reading.prompt, analysis.divergence(verdict)
    diagnosis, hurdles = analysis.diagnosis, evidence.reasons(verdict)
    changed = next((hurdle for hurdle in hurdles if hurdle.difference), None)
    return {
        "number": request.number,
        "file": visible(request.file),
        "line": request.line,
        "start": request.start,
        "model": voice.bare_term(request.rules.model),
        "family": verdict.family and family_name(verdict.family),
        "conversation": analysis.conversations[request.number] or None,
        "outcome": verdict.outcome,
        "is_predicted": verdict.is_predicted,
        "unjudged": verdict.unjudged,
        "causes": verdict.causes,
        "change": changed and name_of(diagnosis, verdict, changed).naming.change,
        "baseline": verdict.baseline,
        "divergence": found and {"path": voice.bare_path(found.path), "byte": found.byte, "token": found.token},
        "breakpoints": [
            {
                "path": voice.bare_path(prompt.path(point.mark.position - 1)),
                "state": point.state,
                "ttl": point.mark.ttl.name,
                "tokens": point.tokens,
                "denied_by_bill": point.denied,
            }
            for point in verdict.reading.breakpoints()
            if prompt
        ],
        "predicted": _tokens(verdict.reading.predicted),
        "billed": request.reply.usage and _tokens(request.reply.usage.tokens),
        "lost_tokens": verdict.lost_tokens,
        "lost_usd": _rounded(verdict.lost_usd),
        "cost_usd": _rounded(verdict.cost_usd),
        "reasons": [
            {
                "cause": hurdle.cause,
                "evidence": evidence.evidence(diagnosis, verdict, hurdle, voice),
                "advice": adviser.advice(verdict, hurdle),
            }
            for hurdle in hurdles
        ],
        "caveats": evidence.caveats(verdict, voice),
        "provider_diagnosis": voice.bare_term(request.reply.miss_reason) or None,
    }


def _tokens(tokens: Tokens) -> Json:
    return {"input": tokens.input, "read": tokens.read, "write": tokens.write}


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 8)
