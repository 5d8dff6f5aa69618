"""A comparison as markdown and as JSON, and what fails its gate."""

import textwrap
from collections.abc import Iterator, Sequence

import orjson

from inspector.basics.display import counted, dollars, listed
from inspector.comparing.comparison import Compared, Comparison, cost_per_request
from inspector.reports.json_report import VERSION
from inspector.reports.markup import bullets, code, code_block, table
from inspector.reports.sentences import mostly_unread, unread
from inspector.results.model import Summary

_MOST_LISTED = 20
_WIDTH = 100
_PER = 1000  # requests, so that a cost has some digits
NOT_SENT = "the new side has no request of its family"


def comparison_json(comparison: Comparison) -> str:
    return orjson.dumps({"version": VERSION} | vars(comparison), option=orjson.OPT_INDENT_2).decode() + "\n"


def comparison_markdown(comparison: Comparison, names: Sequence[str]) -> str:
    return "\n\n".join(_blocks(comparison, names)) + "\n"


def gate_failures(comparison: Comparison) -> list[str]:
    new, failures = comparison.new, list(comparison.missing)
    if new.unjudged == new.requests:
        failures.append("no request on the new side could be judged")
    if mostly_unread(*_unread(new)):
        failures.append(f"on the new side, {unread(*_unread(new))}")
    failures += [f"new fault: {one.title}. {_details(one)}".strip() for one in comparison.new_faults]
    if comparison.new_faults and comparison.old.ceiling is None:
        failures.append(
            "the old report is from an earlier release, which may not have seen a fault that was there. "
            "Save the report again from its log, and compare with that"
        )
    return failures


def _unread(summary: Summary) -> tuple[int, int]:
    return summary.unreadable_calls, summary.requests + summary.failed + summary.unreadable_calls


def headline(comparison: Comparison) -> str:
    told = [_what_changed(comparison), *comparison.missing]
    for word, summary in (("old", comparison.old), ("new", comparison.new)):
        if summary.unreadable_calls:
            told.append(f"On the {word} side, {unread(*_unread(summary))}.")
    return " ".join(told)


def _what_changed(comparison: Comparison) -> str:
    faults = [one for one in comparison.findings if one.kind == "fault"]
    counts = {
        status: sum(one.status == status and not one.not_sent for one in faults)
        for status in ("fixed", "new", "remaining")
    }
    old, new = comparison.old, comparison.new
    told = f"The hit rate went from {old.hit_rate:.0%} to {new.hit_rate:.0%}"
    if old.cost_usd is not None and new.cost_usd is not None:
        told += f", and the cost from {dollars(old.cost_usd)} to {dollars(new.cost_usd)}"
    told += ". "
    if not faults:
        return f"{told}No fault was found on either side."
    parts = [f"{count} {status}" for status, count in counts.items()]
    if unsent := sum(one.not_sent for one in faults):
        parts.append(f"{unsent} not put to the test")
    return f"{told}Faults: {listed(parts, 4)}."


def figures(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    """A table's header and rows."""
    old, new, forecast = comparison.old, comparison.new, comparison.forecast

    def cost(each: float | None) -> str:
        return dollars(None if each is None else each * _PER)

    columns = [
        ["", "Requests", "Hit rate", "Input cost", f"Input cost of {_PER:,} requests"],
        ["Old", f"{old.requests:,}", f"{old.hit_rate:.1%}", dollars(old.cost_usd), cost(cost_per_request(old))],
        ["New", f"{new.requests:,}", f"{new.hit_rate:.1%}", dollars(new.cost_usd), cost(cost_per_request(new))],
    ]
    if forecast:
        each, name = forecast.cost_per_request_usd, "Forecast" if forecast.is_made else "Forecast if mended"
        total = None if each is None else each * old.requests
        columns.insert(2, [name, "", f"~{forecast.hit_rate:.1%}", dollars(total), cost(each)])
    header, *rows = map(list, zip(*columns, strict=True))
    return header, rows


def remarks(comparison: Comparison) -> list[str]:
    forecast = comparison.forecast
    if forecast is None:
        return list(comparison.notes)
    steps = counted(forecast.steps, "step")
    basis = (
        f"{steps} of the old plan, whose faults are fixed" if forecast.is_made else f"the whole old plan, of {steps}"
    )
    return [f"The forecast is for {basis}. It holds for traffic like the old side's.", *comparison.notes]


def _blocks(comparison: Comparison, names: Sequence[str]) -> Iterator[str]:
    yield "# Prompt cache comparison"
    yield f"{code(names[0])} → {code(names[1])}"
    if comparison.difference:
        yield comparison.difference
        return
    yield f"**{headline(comparison)}**"
    yield table(*figures(comparison))
    yield from filter(None, [" ".join(remarks(comparison))])
    news = [one for one in comparison.findings if one.kind != "expected"]
    for status in ("new", "fixed", "remaining"):
        if own := [one for one in news if one.status == status]:
            yield f"## {status.title()}"
            yield bullets(map(_line, own[:_MOST_LISTED]))
            if len(own) > _MOST_LISTED:
                yield f"The JSON has {len(own) - _MOST_LISTED:,} more."
            if status == "new":
                for details in filter(None, map(_details, own[:_MOST_LISTED])):
                    yield code_block(textwrap.wrap(details, _WIDTH), "text")
    if expected := len(comparison.findings) - len(news):
        yield f"The JSON also has {counted(expected, 'expected finding')}."


def _line(finding: Compared) -> str:
    losses = [dollars(lost) for lost in (finding.old_lost_usd, finding.new_lost_usd) if lost is not None]
    told = code(finding.title.replace("`", '"'))
    if finding.kind == "unexplained":
        told += " (unexplained)"
    if losses:
        told += f": lost {', then '.join(losses)}"
    if finding.not_sent:
        told += f"; but {NOT_SENT}"
    return told


def _details(finding: Compared) -> str:
    places = [f"See {place.file}:{place.line}." for place in finding.source]
    return " ".join(filter(None, [finding.evidence, finding.advice, *places]))
