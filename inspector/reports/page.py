"""The markdown report as one HTML page that loads nothing, with a chart and its diffs side by side."""

from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby, zip_longest

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rapidfuzz.distance import Postfix, Prefix

from inspector.analysis.result import Analysis
from inspector.basics.display import clock, dollars
from inspector.breakdown.groups import periods, round_length
from inspector.diagnosis.totals import Totals
from inspector.prompts.quoting import Quoting
from inspector.reports import sentences, stories
from inspector.reports.markdown import markdown_report
from inspector.reports.markup import code, table

_MOST_COLUMNS = 60
_MOST_FAULTS = 10
# With HTML and links off, nothing from a log can become markup, whatever the markdown holds.
_PARSER = MarkdownIt("zero").enable(["heading", "list", "table", "fence", "backticks", "emphasis", "escape"])
_HEAD = """<!doctype html>
<!-- prompt-diff -->
<html lang="en"><head><meta charset="utf-8"><title>Prompt cache report</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""


def page_report(analysis: Analysis, redact: bool = False) -> Iterator[str]:
    tokens = _PARSER.parse("".join(markdown_report(analysis, redact, is_roomy=True)))
    for at, token in enumerate(tokens):
        if token.type == "fence" and token.info in ("diff", "shares"):
            drawn = _side_by_side(token.content.splitlines()) if token.info == "diff" else _figure(analysis)
            tokens[at] = Token("html_block", "", 0, content=drawn)
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    yield f"{_HEAD}\n<style>{style}</style></head><body>\n"
    yield _PARSER.renderer.render(tokens, _PARSER.options, {})
    yield "</body></html>\n"


def summary_table(analysis: Analysis, redact: bool) -> str:
    """The totals and the biggest faults, with no page around them."""
    totals, quoting = analysis.totals, Quoting(code, code, redact)
    figures = {name.title(): f"{share:.0%}" for name, share in sentences.shares(totals).items()}
    figures = {"Requests": f"{totals.requests:,}", "Input cost": dollars(totals.cost_usd)} | figures
    faults = [
        (sentences.title(analysis, one, quoting), sentences.stake(one)) for one in analysis.findings if one.remedies
    ]
    verdict = table(("Fault", ""), faults[:_MOST_FAULTS], left=2) if faults else sentences.headline(analysis, quoting)
    reservations = sentences.reservations(analysis) if faults else ""
    html: str = _PARSER.render(
        f"{table(list(figures), [list(figures.values())], left=0)}\n\n{verdict}\n\n{reservations}"
    )
    return html


def _figure(analysis: Analysis) -> str:
    totals = analysis.totals
    keys = [
        f'<span><i class="{name}"></i>{name} {share:.0%}</span>' for name, share in sentences.shares(totals).items()
    ]
    bar = f'<div class="bar">{_shares(totals)}</div><div class="keys">{"".join(keys)}</div>'
    return f"<figure>{bar}{_chart(analysis)}</figure>\n"


def _shares(totals: Totals) -> str:
    return "".join(
        [f'<i class="{name}" style="flex:{share:.4f}"></i>' for name, share in sentences.shares(totals).items()]
    )


def _chart(analysis: Analysis) -> str:
    """A column for each stretch of time, as high as its input."""
    length = round_length(analysis.totals.span, _MOST_COLUMNS)
    found = {period.start: period.totals for period in periods(analysis.timeline, length)}
    if len(found) < 2:
        return ""
    pattern = stories.time_pattern(analysis) + (":%S" if length < 60 else "")
    most, columns = max([totals.input_tokens for totals in found.values()]) or 1, []
    for start in range(round(min(found)), round(max(found)) + 1, length):
        if (totals := found.get(start)) is None:
            columns.append("<div></div>")
            continue
        title = f"{clock(start, pattern)}: {totals.input_tokens:,} tokens, {totals.hit_rate:.0%} read"
        columns.append(f'<div title="{title}" style="height:{totals.input_tokens / most:.1%}">{_shares(totals)}</div>')
    first, last = (clock(start, pattern) for start in (min(found), max(found) + length))
    axis = f"<span>{first}</span><span>Input tokens over time (UTC)</span><span>{last}</span>"
    return f'<div class="chart">{"".join(columns)}</div><figcaption>{axis}</figcaption>'


def _side_by_side(lines: Sequence[str]) -> str:
    rows = []
    for is_same, run in groupby(lines, lambda line: line[:1] not in "+-"):
        own = [(line[:1], line[1:].removeprefix(" ")) for line in run]
        if is_same:
            rows += [f"<td>{escape(text)}</td>" * 2 for _, text in own]
        else:
            old, new = ([text for sign, text in own if sign == side] for side in "-+")
            rows += [_cell("old", one, other) + _cell("new", other, one) for one, other in zip_longest(old, new)]
    return f'<table class="diff">{"".join([f"<tr>{row}</tr>" for row in rows])}</table>\n'


def _cell(side: str, line: str | None, other: str | None) -> str:
    if line is None:
        return "<td></td>"
    if other is None:
        return f'<td class="{side}">{escape(line)}</td>'
    start = Prefix.similarity(line, other)
    end = len(line) - Postfix.similarity(line[start:], other[start:])
    return f'<td class="{side}">{escape(line[:start])}<mark>{escape(line[start:end])}</mark>{escape(line[end:])}</td>'
