"""The commands and the code in the docs, run as written."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from inspector import cli
from inspector.api.options import CAUSES
from inspector.comparing import comparison
from inspector.logs.formats import FORMAT_NAMES
from inspector.recipes.book import FRAMEWORK_NAMES
from inspector.results import model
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
    exec(re.search(r"```python\n(.*?)```", page("reference/python.md"), re.DOTALL)[1], {})
    assert "\nharbour 0.1" in capsys.readouterr().out


def test_every_fix_in_the_docs_has_plain_words():
    rows = re.findall(r"^\| (`.*?`) \|", page("reference/plan.md"), re.MULTILINE)
    assert {name for row in rows for name in re.findall(r"\w+", row)} == set(PLAIN_WORDS)


def options_of(*commands):
    return [name for command in commands for one in command.params for name in one.opts if name.startswith("--")]


def fields_in(*modules):
    classes = [one for module in modules for one in vars(module).values() if is_dataclass(one)]
    return [field.name for one in classes if one.__module__ != comparison.Side.__module__ for field in fields(one)]


@pytest.mark.parametrize(
    ("pages", "names"),
    [
        (["reference/commands.md"], options_of(cli.inspect, cli.report, cli.mend, cli.compare)),
        (["recording.md", "reference/commands.md"], options_of(cli.record)),
        (["reference/json.md"], fields_in(model, comparison)),
        (["reference/diagnosis.md"], CAUSES.split()),
        (["reference/formats.md", "agents.md"], FORMAT_NAMES),
        (["reference/frameworks.md"], FRAMEWORK_NAMES),
    ],
    ids=["options", "recorder", "fields", "causes", "formats", "frameworks"],
)
def test_every_public_name_is_documented(pages, names):
    assert set(names) - set(re.findall(r"[\w-]+", " ".join(map(page, pages)))) == set()


def test_every_link_leads_to_a_file_and_a_heading():
    for file in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", file.read_text(encoding="utf-8")):
            text = (file.parent / (path or file.name)).read_text(encoding="utf-8")
            headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (file.name, path, anchor)
