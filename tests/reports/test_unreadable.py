"""Calls that could not be read are never passed over in silence."""

import json

import pytest

import inspector
from tests.making import calls, chat, jsonl, run

HEALTHY = calls(*map(chat, range(1, 9)))
CHATTER = b"Listening on port 8000\n{not json}\n{'level': 'info'}\n" * 9


def shipped(whole):
    """A log shipper has cut all the later lines short."""
    return jsonl(HEALTHY[:whole]) + b"".join(jsonl([record])[:2000] + b"\n" for record in HEALTHY[whole:])


@pytest.fixture
def log(tmp_path):
    def saved(content, name="calls.jsonl"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return saved


def test_the_headline_and_standard_error_count_them(log):
    done = run("report", log(shipped(2) + CHATTER))
    opening = done.stdout.decode().partition("\n## ")[0]
    assert (done.returncode, "6 of 8 model calls could not be read" in opening) == (0, True)
    assert "No losses" not in opening and b"6 model calls could not be read" in done.stderr


def test_the_json_report_tells_them_from_other_output(log):
    result = json.loads(inspector.analyse(log(shipped(2) + CHATTER)).report("json"))
    assert result["summary"]["unreadable_calls"] == 6
    assert [line["is_a_call"] for line in result["unreadable"]] == [True] * 6 + [False] * 27


@pytest.mark.parametrize("gate", [{"min_hit_rate": 0.1}, {"fail_on": "changed"}], ids=["rate", "cause"])
@pytest.mark.parametrize(
    ("content", "failures"),
    [(shipped(3), ["5 of 8 model calls could not be read"]), (shipped(4), []), (shipped(8) + CHATTER, [])],
    ids=["most", "half", "other output"],
)
def test_a_gate_fails_when_most_calls_could_not_be_read(log, gate, content, failures):
    assert inspector.analyse(log(content)).failures(**gate) == failures


@pytest.mark.parametrize(("side", "status"), [("old", 0), ("new", 1)])
def test_a_comparison_names_the_side_and_gates_on_the_new_one(log, side, status):
    sides = {"old": shipped(8), "new": shipped(8)} | {side: shipped(2)}
    done = run("compare", *(log(content, name) for name, content in sides.items()), "--fail-on-new")
    assert (done.returncode, f"On the {side} side, 6 of 8 model calls" in done.stdout.decode()) == (status, True)
    assert f"on the {side} side, 6 model calls could not be read" in done.stderr.decode()
