"""What people ask after the first report: another model, another volume, seconds, one request, a page."""

import json
import re
import time
from datetime import UTC, datetime
from html.parser import HTMLParser
from random import Random

import pytest

import inspector
from inspector.comparing.reports import headline
from samples.providers import MARKER, at
from tests.making import HANDBOOK, SAMPLES, SONNET, ask, call, calls, chat, claude_bill, jsonl, run, text, words

HAIKU = "claude-haiku-4-5"


def analyse(log, **options):
    return inspector.analyse(log, tokenizer="rough", **options)


def asked(count, system=HANDBOOK, head="", model=SONNET):
    return [ask([text(head.format(n) + system, MARKER)], text(words(2, n + 9)), model=model) for n in range(count)]


@pytest.mark.parametrize("system", [HANDBOOK, words(80)], ids=["over its minimum", "under it"])
def test_another_model_costs_what_the_same_traffic_to_it_does(system):
    (row,), real = (
        analyse(calls(*asked(30, system)), as_model=HAIKU).what_if,
        analyse(calls(*asked(30, system, model=HAIKU))),
    )
    assert (row.hit_rate, row.cost_usd) == pytest.approx((real.summary.hit_rate, real.summary.cost_usd), rel=0.02)
    planned = real.summary.cost_usd - sum(step.saves_usd for step in real.plan)
    assert row.cost_with_plan_usd == pytest.approx(planned, rel=0.03)
    assert (row.hit_rate > 0.9) == (system == HANDBOOK)


def test_no_prompt_under_the_other_models_minimum_is_read():
    result = analyse(SAMPLES / "mixed.jsonl", as_model=HAIKU)
    assert max(request.billed.input for request in result.requests if request.billed) < 4096
    assert result.what_if[0].hit_rate == 0


def test_a_move_to_a_cache_with_markers_needs_its_plan():
    bodies = [
        {"model": "gpt-4.1", "messages": [{"role": "system", "content": HANDBOOK}, body["messages"][0]]}
        for body in asked(20)
    ]
    result = analyse(bodies, as_model=SONNET)
    assert result.what_if[0].hit_rate == 0 and result.what_if[0].cost_with_plan_usd < 0.3 * result.what_if[0].cost_usd
    assert "is taken to count 114% of the tokens" in result.report()


def test_a_filter_applies_to_the_other_model_too():
    log = [record | {"labels": {"tenant": "ab"[n % 4 == 0]}} for n, record in enumerate(calls(*asked(20)))]
    whole, part = (analyse(log, as_model=HAIKU, where=where).what_if[0].cost_usd for where in ((), "tenant=a"))
    assert 0.4 * whole < part < 0.75 * whole


def test_a_model_that_is_not_known_is_refused():
    with pytest.raises(inspector.InputError, match="gpt-9000"):
        analyse(calls(*asked(2)), as_model="gpt-9000")


@pytest.mark.parametrize("head", ["", "Ticket {}\n"], ids=["healthy", "broken"])
def test_a_projection_does_not_multiply_the_cold_start(head):
    short, long = (
        analyse(calls(*asked(count, head=head)), requests_per_day=10_000).projection_30_days for count in (4, 60)
    )
    assert (short.cost_usd, short.saves_usd) == pytest.approx((long.cost_usd, long.saves_usd), rel=0.03)
    assert (short.saves_usd > 0.8 * short.cost_usd) == bool(head)


def test_a_volume_too_low_to_keep_the_cache_warm_keeps_the_cold_start_and_says_so():
    result = analyse(calls(*asked(4)), requests_per_day=8)
    assert result.projection_30_days.cost_usd == pytest.approx(result.summary.cost_usd * 60, rel=0.001)
    assert "further apart than the cache lasts" in result.report()


def timed(seconds_per_token, seed=0, **more):
    rng, log = Random(seed), []
    for n, body in enumerate(asked(20) + asked(20, head="Ticket {}\n")):
        read = 7000 if 0 < n < 20 else 0
        wait = rng.uniform(0.3, 0.7) + seconds_per_token * (7100 - read) + (30 if n == 7 else 0)
        log.append(call(40 * n, body | more, claude_bill(read, 7000 - read, 100), first_byte_at=at(40 * n + wait)))
    return analyse(log)


def test_seconds_are_fitted_to_first_bytes_despite_one_slow_call():
    result = timed(0.0002, stream=True)
    assert result.summary.lost_seconds == pytest.approx(0.0002 * result.summary.lost_tokens, rel=0.1)
    assert result.plan[0].saves_seconds == pytest.approx(result.summary.lost_seconds, rel=0.1)
    assert "of waiting" in result.report()


def test_no_seconds_are_claimed_without_a_stream_or_by_chance():
    assert timed(0.0002).summary.lost_seconds is None
    assert [timed(0, seed, stream=True).summary.lost_seconds for seed in range(5)] == [None] * 5


def test_a_servers_own_timings_lead_its_report():
    timings = {"timings": {"cache_n": 0, "prompt_n": 7000, "prompt_ms": 3500}}
    bodies = asked(6, head="Ticket {}\n", model="house")
    report = analyse(
        [call(9 * n, body, timings, "http://localhost:8080/v1/messages") for n, body in enumerate(bodies)]
    ).report()
    assert re.search(r"\*\*1 change would save 1[78]s of waiting", report)


def test_the_time_that_a_server_takes_for_any_call_is_not_lost():
    def timed(computed):
        return {"timings": {"cache_n": 7000 - computed, "prompt_n": computed, "prompt_ms": 1000 + computed / 2}}

    url, bodies = "http://localhost:8080/v1/messages", asked(16, model="house")
    log = [call(9 * n, body, timed(50 if n % 2 else 7000), url) for n, body in enumerate(bodies)]
    summary = analyse(log).summary
    assert summary.lost_seconds == pytest.approx(summary.lost_tokens / 2000) != 0


def test_one_request_is_explained_with_its_diff():
    log = jsonl(calls(*asked(4, head="Ticket {}\n")))
    told = run("report", "-", "--request", "3", stdin=log).stdout.decode()
    assert "compared with #1" in told and "- Ticket 0\n+ Ticket 2\n" in told and len(told) < 2500
    assert "Ticket" not in run("report", "-", "--request", "3", "--redact", stdin=log).stdout.decode()
    assert json.loads(run("report", "-", "--request", "3", "--format", "json", stdin=log).stdout)["baseline"] == 1
    assert run("report", "-", "--request", "9", stdin=log).returncode == 2


@pytest.mark.parametrize(
    ("other", "told"),
    [
        (chat(1, "Ticket 8\n"), "- Ticket 7\n+ Ticket 8"),
        (chat(1, "Ticket 7\n", speed="fast"), "first difference is in `speed`"),
        (chat(1, "Ticket 7\n"), "Neither prompt differs"),
    ],
)
def test_two_single_bodies_are_compared_by_their_text(other, told):
    assert told in inspector.compare(chat(1, "Ticket 7\n"), other, tokenizer="rough").difference


def test_one_long_body_without_a_marker_is_told_so():
    assert "no `cache_control`, so nothing of it will be cached" in analyse(chat(1, marker=None)).report()


def test_a_comparison_gives_the_total_cost():
    many, few = (calls(*asked(count, head="Ticket {}\n")) for count in (8, 4))
    assert re.search(r"the cost from \$0\.2\d to \$0\.1\d", headline(inspector.compare(many, few, tokenizer="rough")))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


HOSTILE = "<script>x</script> ![a](http://b.example/c) `|` <img src=x> {}\n"


@pytest.mark.parametrize("show", [lambda result: result.report("html"), inspector.Result._repr_html_])
def test_in_a_page_log_text_stays_text_and_nothing_is_loaded(show):
    page = Page(show(analyse(calls(*asked(30, head=HOSTILE)))))
    assert "<script>x</script>" in page.text and "table" in page.tags
    assert not page.tags & {"script", "img", "a", "link"} and not page.attributes & {"src", "href"}
    assert "script" not in Page(show(analyse(calls(*asked(30, head=HOSTILE)), redact=True))).text


def test_the_page_has_the_chart_the_layout_and_the_diff_and_replaces_itself(tmp_path):
    result = analyse(calls(*asked(30, head="Ticket {}\n")))
    for _ in range(2):
        result.save(path := tmp_path / "report.html")
    html = path.read_text()
    assert 'class="chart"' in html and "Layout of" in html and re.search(r'"old">Ticket \d*<mark>\d', html)


def test_since_counts_back_from_now():
    log = [
        call(0, body) | {"timestamp": datetime.fromtimestamp(time.time() - days * 86400, UTC).isoformat()}
        for days, body in zip((9, 3, 0.01), asked(3), strict=True)
    ]
    assert [analyse(log, since=since).summary.requests for since in ("2w", "7d", "1h")] == [3, 2, 1]


@pytest.mark.parametrize(
    ("words", "offered"), [("rep", "plain,report"), ("report --as-", "plain,--as-model"), ("calls", "file,calls")]
)
def test_the_shell_completes_commands_options_and_files(words, offered):
    asking = {"_PROMPT_DIFF_COMPLETE": "bash_complete", "COMP_WORDS": f"prompt-diff {words}"}
    done = run(env=asking | {"COMP_CWORD": str(len(words.split()))})
    assert done.stdout.decode().split() == [offered]
