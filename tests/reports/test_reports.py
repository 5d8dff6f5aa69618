"""The markdown and the JSON."""

import re

from markdown_it import MarkdownIt

from inspector.reports.markdown import markdown_report
from tests.making import (
    BROKEN,
    ROOT,
    analyse,
    call,
    calls,
    chat,
)


def markdown(log, redact=False):
    return "".join(markdown_report(analyse(log), redact))


def test_the_report_on_the_sample_reads_as_expected():
    assert markdown(BROKEN) == (ROOT / "tests/reports/agent-broken.md").read_text(encoding="utf-8")


def test_the_length_follows_the_findings():
    short, long = (
        markdown(calls(*(chat(1, f"User {n}\n") for n in range(count)), every=600 / (count - 1))) for count in (61, 601)
    )
    assert short.count("\n") == long.count("\n")


def test_log_text_stays_text_in_markdown():
    hostile = "\x1b[2J\u202e```\n# <img src=x> [a](http://x) \\| *b* `"
    log = calls(*(chat(n, f"{n} {hostile}", model=f"claude|{hostile}", tool_choice=hostile * n) for n in (1, 2)))
    log += [
        call(
            30 + n,
            chat(1, prompt_cache_key=n, model="gpt-4o"),
            {"diagnostics": {"cache_miss_reason": {"type": hostile}}},
        )
        for n in (1, 2)
    ]
    page = markdown(log)
    html = MarkdownIt("commonmark").enable("table").render(page)
    assert "\x1b" not in page and "\u202e" not in page
    assert not re.search(r"<(?!/|(h[123]|p|ul|ol|li|strong|code|pre|table|thead|tbody|tr|th|td)\b)", html)
    assert html.count("<h1") == 1
