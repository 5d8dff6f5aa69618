"""The analysis as JSON. docs/reports.md describes each field."""

from collections.abc import Iterator

import orjson

from inspector.analysis import Analysis
from inspector.diagnosis import wording
from inspector.diagnosis.findings import Finding
from inspector.diagnosis.verdict import Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import visible
from inspector.logs.exchange import Json, Tokens
from inspector.plan.planner import Step
from inspector.plan.wording import advice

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
        "findings": [_finding(finding, voice) for finding in analysis.findings],
        "plan": [_step(step, voice) for step in plan.steps],
        "ttl_choices": [choice._asdict() for choice in plan.ttl_choices],
        "projection_30_days": None if monthly_cost is None else projection,
        "repeats": analysis.repeats._asdict(),
        "assumptions": analysis.assumptions(voice),
        "unreadable": [item._replace(file=visible(item.file))._asdict() for item in analysis.unreadable],
    }
    yield orjson.dumps(head, option=orjson.OPT_INDENT_2).decode().removesuffix("\n}") + ',\n  "requests": ['
    for index, verdict in enumerate(analysis.verdicts):
        yield f"{',' * bool(index)}\n    {orjson.dumps(_request(analysis, verdict, voice)).decode()}"
    yield "\n  ]\n}\n"


def _summary(analysis: Analysis) -> Json:
    totals = analysis.totals
    return {
        "requests": totals.requests,
        "failed": totals.failed,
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


def _finding(finding: Finding, voice: Voice) -> Json:
    reason = wording.reason(finding.example, finding.cause, voice)
    return {
        "cause": finding.cause,
        "change": finding.change,
        "path": finding.path and visible(finding.path),
        "requests": [verdict.number for verdict in finding.verdicts],
        "lost_tokens": finding.lost_tokens,
        "lost_usd": _rounded(finding.lost_usd),
        "example": finding.example.number,
        "evidence": reason.evidence,
        "advice": reason.advice,
    }


def _step(step: Step, voice: Voice) -> Json:
    told = advice(step, voice)
    return {
        "fix": step.action.fix,
        "path": told.place and visible(told.place),
        "change": told.change,
        "before": visible(told.before) or None,
        "after": visible(told.after) or None,
        "saves_usd": _rounded(step.saves_usd),
        "hit_rate_after": step.hit_rate_after,
        "joint_with_next": step.joint,
    }


def _request(analysis: Analysis, verdict: Verdict, voice: Voice) -> Json:
    request, prompt, found = verdict.request, verdict.reading.prompt, analysis.divergence(verdict)
    return {
        "number": request.number,
        "file": visible(request.file),
        "line": request.line,
        "start": request.start,
        "model": visible(request.rules.model),
        "conversation": analysis.conversations[request.number] or None,
        "outcome": verdict.outcome,
        "is_predicted": verdict.is_predicted,
        "causes": verdict.causes,
        "change": verdict.difference and verdict.difference.naming.change,
        "baseline": verdict.baseline and verdict.baseline.number,
        "divergence": found and {"path": visible(found.path), "byte": found.byte, "token": found.token},
        "breakpoints": [
            {
                "path": visible(prompt.path(point.mark.position - 1)),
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
        "reasons": [reason._asdict() for reason in wording.reasons(verdict, voice)],
        "caveats": wording.caveats(verdict, voice),
        "provider_diagnosis": visible(request.reply.miss_reason) or None,
    }


def _tokens(tokens: Tokens) -> Json:
    return {"input": tokens.input, "read": tokens.read, "write": tokens.write}


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 8)
