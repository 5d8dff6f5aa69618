"""The line of code behind a slot, or silence."""

from pathlib import Path

import pytest

from inspector import analyse
from tests.making import HANDBOOK, calls, chat, jsonl

PYTHON = 'def opening(queue):\n    return f"Queue position: {queue}\\n"\n'
FIRST_LINE = HANDBOOK.partition("\n")[0]


def found(folder, files, label="Queue position:", field="source", **options):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    log = folder / "calls.jsonl"
    log.write_bytes(jsonl(calls(*(chat(n, f"{label} {n}\n") for n in range(1, 5)))))
    lines = getattr(analyse(log, source=folder, **options).faults[0], field)
    return [(str(Path(one.file).relative_to(folder)), one.line) for one in lines]


@pytest.mark.parametrize(
    "line",
    [
        'f"Queue position: {n}"',
        '"Hello.\\nQueue position: %d\\n" % n',
        "`Queue position: ${n}`",
        '"Queue position: " + n',
        "Queue position: {{ n }}",
        '"Queue position: #{n}"',
        'builder.append("Queue position: ").append(n)',
    ],
)
def test_ways_to_fill_in_a_value(tmp_path, line):
    assert found(tmp_path, {"src/prompt": f"\n\n{line}\n"}) == [("src/prompt", 3)]


@pytest.mark.parametrize(
    "others",
    [
        {"build/prompts.py": PYTHON, ".gitignore": "build/\n"},
        {"app/old.py": PYTHON, "app/.ignore": "old.py\n"},
        {".venv/prompts.py": PYTHON, "node_modules/a/b.js": PYTHON},
        {"tests/test_prompts.py": PYTHON, "README.md": PYTHON},
        {"app/notes.py": "# Queue position: {n}\n", "dump.txt": "Queue position: 17\n"},
    ],
)
def test_what_is_no_rival(tmp_path, others):
    assert found(tmp_path, {"app/prompts.py": PYTHON} | others) == [("app/prompts.py", 2)]


def test_two_candidates_are_doubtful_unless_one_has_more_of_the_prompt(tmp_path):
    assert found(tmp_path, {"a.py": PYTHON, "b.py": PYTHON}) == []
    assert found(tmp_path, {}, field="doubtful_source") == [("a.py", 2), ("b.py", 2)]
    assert found(tmp_path, {"b.py": PYTHON + repr(FIRST_LINE)}) == [("b.py", 2)]


def test_a_label_whose_value_is_filled_in_elsewhere_is_doubtful(tmp_path):
    assert found(tmp_path, {"a.py": 'LABEL = "Queue position:"\n'}) == []
    assert found(tmp_path, {}, field="doubtful_source") == [("a.py", 1)]


def test_the_only_match_is_named_unless_it_ends_a_longer_word(tmp_path):
    line = 'print(f"Time: {now}")\n'
    assert found(tmp_path, {"a.py": line}, "Time:") == [("a.py", 1)]
    assert found(tmp_path, {"a.py": line.replace("Time", "RunTime") + repr(FIRST_LINE)}, "Time:") == []


def test_a_redacted_report_names_no_file_of_code(tmp_path):
    assert found(tmp_path, {"a.py": PYTHON}, redact=True) == []
