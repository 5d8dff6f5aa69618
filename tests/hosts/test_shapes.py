"""What the bills show of a host's block size and its order of sections."""

import json

import pytest

from samples import shop
from tests.making import faults, report, verdicts
from tests.servers import rendered, served, turn

TOOLS = [
    {**tool, "function": tool["function"] | {"name": f"tool_{n}"}} for n, tool in enumerate(shop.openai_tools() * 5)
]


def lessons(log):
    return [
        note.partition("show that ")[2].partition(",  ")[0]
        for note in report(log)["assumptions"]
        if "The bills" in note
    ]


def tools_behind(body):
    system, *others = body["messages"]
    return system["content"] + json.dumps(body["tools"]) + rendered({"messages": others})


def test_reads_in_large_blocks_are_no_loss():
    log = served([turn(n) for n in range(1, 9)], step=2000)
    assert report(log)["findings"] == []
    assert "reads in blocks of 2,000 tokens" in lessons(log)[0]


def test_the_usual_block_size_needs_no_word():
    assert lessons(served([turn(n) for n in range(1, 9)])) == []


@pytest.mark.parametrize(
    ("render", "learnt"),
    [(tools_behind, 1), (lambda body: json.dumps(body["tools"]) + rendered(body), 0)],
    ids=["behind", "in front"],
)
def test_where_the_tools_stand(render, learnt):
    log = served([turn(1, head=f"Now: 10:0{n}\n", tools=TOOLS * 2) for n in range(5)], render=render)
    assert [item["varies"][0]["label"] for item in faults(log)] == ["Now:"]
    assert (len(lessons(log)), "unexplained" in " ".join(verdicts(log))) == (learnt, False)


@pytest.mark.parametrize(
    ("tools_of", "change"),
    [(lambda n: TOOLS[n:] + TOOLS[:n], "in one fixed order"), (lambda n: TOOLS[n % 3 :], "one fixed list")],
    ids=["order", "list"],
)
def test_tools_behind_the_system_prompt_keep_their_own_fixes(tools_of, change):
    def log(tools):
        return [
            {"url": "https://api.deepseek.com", "request": turn(n, model="deepseek-v4-flash", tools=tools(n))}
            for n in range(1, 9)
        ]

    (step,) = report(log(tools_of))["plan"]
    assert (step["path"], change in step["change"]) == ("tools", True)
    assert step["hit_rate_after"] == pytest.approx(report(log(lambda n: TOOLS))["summary"]["hit_rate"], abs=0.01)
