"""Groups and filters change what is totalled, and never a verdict."""

from datetime import UTC, datetime

import pytest

from inspector import InputError, analyse
from samples.providers import START
from tests.breakdown.traffic import day
from tests.making import call, chat

LOG = day()


@pytest.fixture(scope="module")
def whole():
    return analyse(LOG, by="tenant,pod")


def test_groups_add_up_to_the_summary_and_the_dearest_comes_first(whole):
    tenants = [group for group in whole.groups if group.by == "tenant"]
    assert (tenants[0].value, [group.requests for group in tenants], len(whole.groups)) == ("birch", [60] * 3, 5)
    for figure in ("input_tokens", "read_tokens", "lost_tokens", "cost_usd", "lost_usd"):
        assert sum(getattr(group, figure) for group in tenants) == pytest.approx(getattr(whole.summary, figure))


def test_requests_without_the_label_are_a_group_and_failed_ones_are_in_none():
    log = [call(0, chat(1), tenant="a"), call(9, chat(2)), call(20, chat(3), tenant="b", status=429)]
    assert {group.value: group.requests for group in analyse(log, by="tenant").groups} == {"a": 1, None: 1}


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"where": "tenant=birch"}, 60),
        ({"where": ["tenant=birch", "tenant=ash"]}, 120),
        ({"where": {"tenant": ["birch", "ash"], "release": "v2"}}, 60),
        ({"where": ["tenant!=birch", "tenant!=ash"]}, 60),
        ({"where": "user=b*"}, 60),
        ({"where": "conversation=B"}, 3),
        ({"since": "10:30"}, 90),
        ({"until": "9:32"}, 3),
        ({"since": "11:30+01:00", "until": "2026-11-16 10:32"}, 3),
        ({"since": START.timestamp() + 3600}, 90),
        ({"since": datetime(2026, 11, 16, 10, 30, tzinfo=UTC), "until": "2026-11-17"}, 90),
    ],
)
def test_a_filter_keeps_the_verdicts(whole, options, count):
    part = analyse(LOG, **options)
    assert part.summary.requests == count
    for request in part.requests:
        same = whole.requests[request.number - 1]
        assert (request.outcome, request.causes, request.lost_tokens) == (same.outcome, same.causes, same.lost_tokens)


def test_a_filtered_plan_is_what_the_mended_log_gives_those_requests():
    broken, mended = (analyse(log, where="user=birch1") for log in (LOG, day(lambda tenant, at: False)))
    assert broken.plan[0].saves_usd == pytest.approx(broken.summary.cost_usd - mended.summary.cost_usd, rel=0.02)
    assert broken.plan[0].hit_rate_after == pytest.approx(mended.summary.hit_rate, abs=0.01)


def test_a_gate_sees_only_the_requests_shown():
    assert [bool(analyse(LOG, where=f"release={name}").failures(fail_on="changed")) for name in ("v1", "v2")] == [
        False,
        True,
    ]
    assert analyse(LOG, where="release=v1").plan == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "tennant"}, r"'tennant' \(is it 'tenant'\?\); the log has chat, conversation, .* tenant and user"),
        ({"where": "relase!=v1"}, "is it 'release'"),
        ({"where": "tenant=Birch"}, "is it 'birch'"),
        ({"where": "tenant"}, "LABEL=VALUE"),
        ({"where": ["tenant=ash", "user=birch1"]}, "no request is left"),
        ({"since": "13:00"}, "runs from 2026-11-16 09:30:00"),
        ({"until": "noon"}, "is no time"),
        ({"since": "13"}, "is no time"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        analyse(LOG[:9], **options)


def test_a_request_with_no_time_is_left_out_and_counted():
    result = analyse([*LOG[:3], chat(4)], since="09:00")
    assert result.summary.requests == 3 and "leaves out 1 request with no time" in " ".join(result.assumptions)


def test_redaction_numbers_the_values_and_hides_names_that_were_not_asked_for():
    result = analyse(day(zqxj="1", wvky="2"), redact=True, by=["tenant", "wvky"], where="tenant!=cedar")
    assert [group.value for group in result.groups] == ["tenant-2", "tenant-1", "wvky-1"]
    assert result.faults[0].concentrated_in == {"release": ("release-2",), "tenant": ("tenant-2",)}
    assert not [word for word in ("birch", "cedar", "zqxj") if word in result.report() + result.report("json")]
    with pytest.raises(InputError) as refusal:
        analyse(LOG[:9], redact=True, where="tenant=oak")
    assert "birch" not in str(refusal.value)
