"""The bare command. It only ever runs with an empty environment and a scratch home folder."""

import pytest

from tests.agents.making import ClaudeCode, codex, opencode, opencode_database
from tests.making import COMMAND, jsonl
from tests.terminal import Terminal

SIZES = [(9000, 0), (11_000, 8997)]


def bare(home, *variables):
    environment = [f"HOME={home}", "TERM=xterm-256color", "LANG=C.UTF-8", "PROMPT_DIFF_TOKENIZER=rough", *variables]
    return Terminal(["env", "-i", *environment, COMMAND])


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(records))


@pytest.fixture
def home(tmp_path):
    main = ClaudeCode(cwd="/work/[bold]shop").warmed_up().says(after=900).reply(0)
    save(tmp_path / ".claude/projects/shop/s.jsonl", main.lines)
    save(tmp_path / ".claude/projects/shop/s/subagents/agent-x.jsonl", ClaudeCode(isSidechain=True).warmed_up().lines)
    save(tmp_path / ".claude/projects/shop/empty.jsonl", [{"type": "summary"}])
    save(tmp_path / "elsewhere/sessions/2026/12/01/rollout-1.jsonl", codex(SIZES))
    (tmp_path / ".local/share/opencode").mkdir(parents=True)
    sessions = opencode(SIZES), opencode([*SIZES, (13_000, 10_997)], "ses_2", 9)
    opencode_database(tmp_path / ".local/share/opencode/opencode.db", *sessions)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def listed(terminal):
    return [[*line[18:46].split(), line.split()[-5]] for line in terminal.screen.display[2:7] if line.strip()]


def test_it_lists_the_transcripts_newest_first_and_opens_one_or_all(home):
    before = contents(home)
    with bare(home, f"CODEX_HOME={home}/elsewhere") as terminal:
        terminal.wait_for("lost to cache misses")
        wanted = [
            ["Claude", "Code", "[bold]shop", "5"],
            ["Codex", "shop", "2"],
            ["opencode", "shop", "3"],
            ["opencode", "shop", "2"],
        ]
        # The list is drawn again as each transcript is read.
        terminal.wait_until(lambda: listed(terminal) == wanted, wanted)
        terminal.send("jj\r")
        terminal.wait_for("3 requests")
        terminal.send("q")
        terminal.wait_for("lost to cache misses")
        terminal.send("a")
        terminal.wait_for("12 requests")
        terminal.send("\x03")
        assert terminal.wait_for_exit() == 0
    assert contents(home) == before


def test_with_none_it_names_the_other_ways_to_start(tmp_path):
    with bare(tmp_path) as terminal:
        assert terminal.wait_for_exit() == 2
        assert "prompt-diff record" in terminal.text
