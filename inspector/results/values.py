"""Turns an analysis into the values of a result, with or without its private text."""

from collections.abc import Iterator

from inspector.analysis.result import Analysis
from inspector.basics.display import compact_json, family_name, visible
from inspector.breakdown.source_lines import SourceLine
from inspector.diagnosis.blocker_names import name_of
from inspector.diagnosis.identities import family_id
from inspector.diagnosis.verdict import Verdict
from inspector.fixes.findings import Finding
from inspector.fixes.planner import Step
from inspector.logs.exchange import Tokens
from inspector.prompts.quoting import Quoting
from inspector.results import model
from inspector.wording import change_evidence, evidence, trade_offs
from inspector.wording.advice import Adviser, finding_advice, finding_evidence, finding_headline
from inspector.wording.snippets import snippet

_DIGITS = 8


class Values:
    def __init__(self, analysis: Analysis, redact: bool) -> None:
        self.analysis = analysis
        self.quoting = Quoting(set_quote="`{}`".format, redact=redact)
        self._labels = analysis.label_quoting(redact)

    def selection(self) -> str | None:
        described = visible(self.analysis.selection)
        return self.quoting.sample(described, len(described)) if described else None

    def summary(self) -> model.Summary:
        analysis, totals = self.analysis, self.analysis.totals
        return model.Summary(
            requests=totals.requests,
            failed=totals.failed,
            unjudged=totals.unjudged,
            unreadable=len(analysis.unreadable),
            duplicates=analysis.duplicates,
            predicted_requests=totals.predicted,
            input_tokens=totals.input_tokens,
            read_tokens=totals.read_tokens,
            write_tokens=totals.write_tokens,
            lost_tokens=totals.lost_tokens,
            hit_rate=totals.hit_rate,
            cost_usd=_rounded(totals.cost_usd),
            uncached_usd=_rounded(totals.uncached_usd),
            lost_usd=_rounded(totals.lost_usd),
            predictions_checked=totals.checked,
            predictions_matched=totals.matched,
            unreadable_calls=analysis.unreadable_calls,
            new_tokens=totals.new_tokens,
            repeated_tokens=totals.repeated_tokens,
            ceiling=totals.ceiling,
            lost_seconds=_rounded(analysis.lost_seconds),
        )

    def families(self) -> tuple[model.Family, ...]:
        analysis = self.analysis
        return tuple(
            model.Family(
                name=family_name(number),
                id=family_id(analysis.diagnosis.families[number - 1]),
                requests=totals.requests,
                title=analysis.family_title(number, self.quoting.redact),
                input_tokens=totals.input_tokens,
                read_tokens=totals.read_tokens,
                lost_tokens=totals.lost_tokens,
                new_tokens=totals.new_tokens,
                repeated_tokens=totals.repeated_tokens,
                cost_usd=_rounded(totals.cost_usd),
            )
            for number, totals in analysis.family_totals.items()
        )

    def findings(self) -> tuple[model.Finding, ...]:
        return tuple(map(self._finding, self.analysis.findings))

    def plan(self) -> tuple[model.Step, ...]:
        return tuple(map(self._step, self.analysis.plan.steps))

    def groups(self) -> tuple[model.Group, ...]:
        return tuple(
            model.Group(
                by=self._labels.name(by),
                value=self._labels.value(by, value) if value else value,
                requests=totals.requests,
                input_tokens=totals.input_tokens,
                read_tokens=totals.read_tokens,
                lost_tokens=totals.lost_tokens,
                hit_rate=totals.hit_rate,
                cost_usd=_rounded(totals.cost_usd),
                lost_usd=_rounded(totals.lost_usd),
            )
            for name in self.analysis.questions.by
            for by, value, totals in self.analysis.groups(name)
        )

    def projection(self) -> model.Projection | None:
        found = self.analysis.projection
        if found is None:
            return None
        return model.Projection(
            self.analysis.totals.span, found.cost_usd, found.saves_usd, found.requests_per_day or None
        )

    def what_if(self) -> tuple[model.WhatIf, ...]:
        return tuple(
            model.WhatIf(
                model=one.rules.logged_model,
                hit_rate=one.plan.totals.hit_rate,
                cost_usd=_rounded(one.plan.totals.cost_usd),
                cost_with_plan_usd=_rounded(one.plan.cost_after_usd),
            )
            for one in self.analysis.what_ifs
        )

    def trade_offs(self) -> tuple[model.TradeOff, ...]:
        return tuple(
            model.TradeOff(saves_usd=round(one.saves_usd, _DIGITS), **trade_offs.told(one)._asdict())
            for one in self.analysis.trade_offs
        )

    def ttl_choices(self) -> tuple[model.TtlChoice, ...]:
        return tuple(model.TtlChoice(*choice) for choice in self.analysis.plan.ttl_choices)

    def repeats(self) -> model.Repeats:
        return model.Repeats(**self.analysis.repeats._asdict())

    def assumptions(self) -> tuple[str, ...]:
        return tuple(self.analysis.assumptions(self.quoting))

    def unreadable(self) -> tuple[model.Unreadable, ...]:
        return tuple(
            model.Unreadable(visible(one.file), one.line, one.reason, one.is_a_call) for one in self.analysis.unreadable
        )

    def requests(self) -> Iterator[model.Request]:
        adviser = self.analysis.adviser(self.quoting)
        return (self._request(verdict, adviser) for verdict in self.analysis.verdicts)

    def request(self, verdict: Verdict) -> model.Request:
        return self._request(verdict, (self.analysis.whole or self.analysis).adviser(self.quoting))

    def _finding(self, finding: Finding) -> model.Finding:
        diagnosis, quoting, story = self.analysis.diagnosis, self.quoting, self.analysis.story(finding)
        title, shown, advice, places = finding.cause.value, "", "", self.analysis.source_lines(finding, quoting)
        with diagnosis.setbacks.around("the words for a finding"):
            title = finding_headline(diagnosis, finding, quoting)
            shown, advice = finding_evidence(diagnosis, finding, quoting), finding_advice(diagnosis, finding, quoting)
        return model.Finding(
            id=finding.id,
            kind=finding.kind.value,
            family=family_name(finding.key.family),
            cause=finding.cause.value,
            change=finding.change.value if finding.change else None,
            path=quoting.bare_path(finding.path) if finding.path else finding.path,
            title=title,
            requests=finding.requests,
            first_seen=finding.first_seen,
            last_seen=finding.last_seen,
            began_mid_log=story.began_mid_log,
            has_stopped=story.has_stopped,
            hit_rate_before=story.hit_rate_before,
            hit_rate_since=story.hit_rate_since,
            concentrated_in={
                self._labels.name(name): tuple(self._labels.value(name, value) for value in values)
                for name, values in story.concentrated_in.items()
            },
            lost_tokens=finding.lost_tokens,
            lost_usd=_rounded(finding.lost_usd),
            varies=tuple(
                model.Variable(
                    quoting.bare_path(path),
                    visible(quoting.sample(label)),
                    () if quoting.redact else tuple(visible(quoting.sample(example)) for example in examples),
                    per.name.lower(),
                )
                for path, label, examples, per in finding.varies
            ),
            source=tuple(_line(one.sure) for one in places if one.sure),
            doubtful_source=tuple(_line(place) for one in places for place in one.doubtful),
            example=finding.example,
            evidence=shown,
            advice=advice,
        )

    def _step(self, step: Step) -> model.Step:
        told, shown = step.told(self.quoting), snippet(step, self.quoting)
        recipe = self.analysis.recipe(step)
        return model.Step(
            fix=step.fix.name,
            findings=step.findings,
            path=self.quoting.bare_path(told.path) if told.path else told.path,
            change=told.change,
            before=compact_json(shown.before) if shown else None,
            after=compact_json(shown.after) if shown else None,
            saves_usd=_rounded(step.saves_usd),
            hit_rate_after=step.hit_rate_after,
            joint_with_next=step.joint,
            saves_tokens=step.saves_tokens,
            saves_seconds=_rounded(step.saves_seconds),
            recipe=model.Recipe(recipe.framework.name, recipe.text) if recipe else None,
        )

    def _request(self, verdict: Verdict, adviser: Adviser) -> model.Request:
        analysis, quoting, labels = self.analysis, self.quoting, self._labels
        request, prompt, diagnosis = verdict.request, verdict.reading.prompt, analysis.diagnosis
        found, change, reasons = None, None, []
        with diagnosis.setbacks.around("the reasons of some requests"):
            found = analysis.divergence(verdict)
            for blocker in evidence.reasons(verdict):
                if blocker.difference:
                    named = name_of(diagnosis, verdict, blocker)
                    shown = change_evidence.of_text(named, verdict, quoting)
                    change = change or named.naming.change.value
                else:
                    shown = evidence.evidence(diagnosis, verdict, blocker, quoting)
                reasons.append(model.Reason(blocker.cause.value, shown, adviser.advice(verdict, blocker)))
        return model.Request(
            number=request.number,
            file=visible(request.file),
            line=request.line,
            start=request.start,
            model=quoting.bare_term(request.rules.model),
            family=family_name(verdict.family) if verdict.family else None,
            conversation=analysis.conversations[request.number] or None,
            labels={
                labels.name(name): labels.value(name, value) for name, value in analysis.labels.of(verdict).items()
            },
            outcome=verdict.outcome.value,
            is_predicted=verdict.is_predicted,
            unjudged=verdict.unjudged,
            causes=tuple([cause.value for cause in verdict.causes]),
            change=change,
            baseline=verdict.baseline,
            divergence=model.Divergence(quoting.bare_path(found.path), found.byte, found.token) if found else None,
            breakpoints=tuple(
                model.Breakpoint(
                    path=quoting.bare_path(prompt.path(point.mark.position - 1)),
                    state=point.state,
                    ttl=point.mark.ttl.name,
                    tokens=point.tokens,
                    denied_by_bill=point.denied,
                )
                for point in verdict.reading.breakpoints()
                if prompt
            ),
            predicted=_tokens(verdict.reading.predicted),
            billed=_tokens(request.reply.usage.tokens) if request.reply.usage else None,
            lost_tokens=verdict.lost_tokens,
            lost_usd=_rounded(verdict.lost_usd),
            cost_usd=_rounded(verdict.cost_usd),
            reasons=tuple(reasons),
            caveats=tuple(evidence.caveats(verdict, quoting)),
            provider_diagnosis=quoting.bare_term(request.reply.miss_reason) or None,
            new_tokens=verdict.new_tokens,
            repeated_tokens=verdict.repeated_tokens,
        )


def _line(place: SourceLine) -> model.SourceLine:
    return model.SourceLine(visible(place.file), place.line)


def _tokens(tokens: Tokens) -> model.Tokens:
    return model.Tokens(tokens.input, tokens.read, tokens.write)


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else round(amount, _DIGITS)
