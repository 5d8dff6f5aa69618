"""What the overview says of a finding, of a log without faults, and of one that is still loading."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import tzinfo

from rich.table import Table
from rich.text import Text

from inspector.analysis.result import Analysis
from inspector.basics.display import counted, dollars, visible
from inspector.caches.entries import Cause
from inspector.diagnosis.totals import add_up
from inspector.diagnosis.verdict import Outcome
from inspector.fixes.findings import Finding
from inspector.prompts.quoting import PLAIN
from inspector.reports import sentences, stories
from inspector.tui.header import is_healthy
from inspector.tui.pair import Pair
from inspector.tui.palette import BOLD, Palette
from inspector.tui.why import explanation
from inspector.wording.advice import finding_advice, finding_evidence, finding_headline

_NO_LOSS = {
    Cause.COLD: "had no earlier request to read from",
    Cause.TOO_SHORT: "had a prompt too short to be cached",
    Cause.COMPACTED: "followed a compaction",
    Cause.DISABLED: "had no cache",
}


def of_a_finding(analysis: Analysis, finding: Finding, palette: Palette, zone: tzinfo | None, brief: bool) -> Table:
    diagnosis, whom = analysis.diagnosis, stories.for_whom(analysis, finding, PLAIN)
    family = analysis.family_title(finding.key.family)
    rows: dict[str, str | Text] = {
        "What": Text(f"{finding_headline(diagnosis, finding, PLAIN)}; {sentences.stake(finding)}.", BOLD),
        "When": stories.when(analysis, finding, zone),
        "For whom": f"{whom}; in family {family}" if whom else f"family {family}",
        "Where": stories.conversations(analysis, finding, PLAIN, zone),
        "Source": stories.where_in_the_code(analysis, finding, PLAIN),
        "Fix" if finding.remedies else "Advice": Text(finding_advice(diagnosis, finding, PLAIN), palette.good),
        "Evidence": "" if brief and finding.remedies else finding_evidence(diagnosis, finding, PLAIN),
    }
    return fields(rows.items(), palette)


def of_the_log(analysis: Analysis, expected: Sequence[Finding], palette: Palette) -> Table:
    """For when no finding is selected."""
    totals = analysis.totals
    verdict = Text(
        sentences.headline(analysis, PLAIN), BOLD + (palette.good if is_healthy(analysis) else palette.warning)
    )
    has_news = any(finding.stands_out for finding in analysis.findings)
    cost = f"{dollars(totals.cost_usd)}; with no cache it would be {dollars(totals.uncached_usd)}."
    rows: dict[str, str | Text] = {
        "Verdict": "" if has_news else verdict,
        "Expected": f"{sentences.expected(expected)}. Each was meant, or no fix for it pays." if expected else "",
        "Requests": _what_became_of_them(analysis),
        "Cost": "" if totals.cost_usd is None else cost,
        "Checked": sentences.trust(totals),
    }
    return fields(rows.items(), palette)


def while_loading(pair: Pair, palette: Palette) -> Text:
    title = f"Findings come once the log has loaded. So far, this is request #{pair.right.number}:\n"
    return Text.assemble((title, palette.muted), explanation(pair, adviser=None, palette=palette))


def fields(rows: Iterable[tuple[str, str | Text]], palette: Palette) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in rows:
        if value:
            table.add_row(Text(name, palette.muted), Text(visible(value)) if isinstance(value, str) else value)
    return table


def _what_became_of_them(analysis: Analysis) -> Text:
    fates: Counter[str] = Counter()
    for verdict in analysis.timeline:
        if verdict.request.failed or verdict.unjudged:
            fates["failed" if verdict.request.failed else "could not be judged"] += 1
        elif verdict.lost_tokens:
            fates["lost some of what was cached"] += 1
        elif add_up([verdict]).has_much_repeated:
            fates["did not read text that was sent before"] += 1
        elif verdict.outcome == Outcome.HIT:
            fates["read all that the cache could hold"] += 1
        else:
            fates[next((_NO_LOSS[one] for one in verdict.causes if one in _NO_LOSS), "sent only new text")] += 1
    return Text("\n".join(f"{counted(count, 'request')} {fate}." for fate, count in fates.most_common()))
