"""The commands and the code in the docs, run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from inspector.wording.plain_words import PLAIN_WORDS
from tests.making import ROOT, SAMPLES


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_walk_through_goes_the_whole_way(tmp_path):
    code = Path(shutil.copytree(SAMPLES, tmp_path / "samples"), "mixed.py")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PYTHONPATH": ""}
    printed = ""
    for language, block in re.findall(r"```(sh|diff)\n(.*?)```", page("walkthrough.md"), re.DOTALL):
        if language == "diff":
            old, new = (line[1:] for line in block.splitlines())
            line = code.read_text(encoding="utf-8").splitlines().index(old) + 1
            code.write_text(code.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
            continue
        for command in block.splitlines():
            done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, capture_output=True)
            assert done.returncode == command.endswith("exit 1"), command
            printed += done.stdout.decode()
    told = ("It began at 10:04 UTC", "`release` = `v2.8`; `tenant` = `harbour` and `station`", f"mixed.py:{line}`")
    told += ("from 56% to 78%", "Faults: 1 fixed, 0 new and 2 remaining", "| ~78.")
    assert [words for words in told if words not in printed] == []


def test_the_python_example(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", page("python.md"), re.DOTALL)[1], {})
    assert "\nharbour 0.1" in capsys.readouterr().out


def test_every_fix_in_the_docs_has_plain_words():
    rows = re.findall(r"^\| (`.*?`) \|", page("plan.md"), re.MULTILINE)
    assert {name for row in rows for name in re.findall(r"\w+", row)} == set(PLAIN_WORDS)
