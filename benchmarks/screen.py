"""Times the inspector on a pseudo-terminal: key presses beside an empty Textual app, and the first verdict."""

import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import workloads
from benchmarks.production import Product
from tests.terminal import Terminal

COMMAND = str(Path(sys.executable).with_name("prompt-diff"))
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static

class Empty(App):
    presses = 0
    def compose(self):
        yield Static("ready")
    def on_key(self):
        self.presses += 1
        self.query_one(Static).update(f"pressed {self.presses}")

Empty().run()
"""
PRESSES = 60
SMALL_REQUESTS = 100_000
_PAUSES = Random(0)


def seconds_until(terminal: Terminal, wanted: str, since: float) -> float:
    output = b""
    while wanted.encode() not in output:
        output += terminal.read(0.05)
        if time.perf_counter() - since > 30:
            terminal.draw(output)
            raise SystemExit(f"{wanted!r} never appeared in:\n{terminal.text}")
    taken = time.perf_counter() - since
    terminal.draw(output)
    return taken


def press(terminal: Terminal, key: str, wanted: str) -> float:
    """Milliseconds from a key to the text that shows it has been dealt with."""
    settle = time.perf_counter() + _PAUSES.uniform(0.1, 0.15)  # out of step with the frame rate
    while time.perf_counter() < settle:
        terminal.draw(terminal.read(0.002))
    began = time.perf_counter()
    terminal.send(key)
    return seconds_until(terminal, wanted, began) * 1000


def beside_an_empty_app(what: str, terminal: Terminal, presses: Iterable[tuple[str, str]]) -> None:
    """The two take turns, since the machine's speed drifts."""
    with Terminal([sys.executable, "-c", EMPTY_APP]) as empty:
        empty.wait_for("ready")
        pairs = [(press(terminal, *one), press(empty, "j", f"pressed {at}")) for at, one in enumerate(presses, 1)]
    own, floor = map(median, zip(*pairs, strict=True))
    print(f"| {what} | {own:.1f} ms | {own / floor:.1f} × an empty Textual app |")


def key_presses(folder: Path) -> None:
    log = folder / "keys.jsonl"
    workloads.write(log, workloads.sharing_one_system_prompt(), requests=SMALL_REQUESTS)
    workloads.write(log, workloads.changed_at_both_ends(8500, start=SMALL_REQUESTS), requests=PRESSES + 2)
    with Terminal([COMMAND, str(log)]) as terminal:
        terminal.wait_for("fixable", 300)
        terminal.send("1G")
        last = SMALL_REQUESTS + PRESSES + 2
        terminal.wait_for(f"#{last}  claude")
        # The heading of the diff is drawn with the diff, after the list.
        moves = (("k", f"#{last - step}  claude") for step in range(1, PRESSES + 1))
        beside_an_empty_app("another 1 MB prompt, among 100,000 requests", terminal, moves)
        terminal.send("z\t")
        beside_an_empty_app("a line down in the unfolded 1 MB diff", terminal, [("j", "▸")] * PRESSES)


def first_verdicts(folder: Path) -> None:
    def first_verdict(log: Path) -> float:
        began = time.perf_counter()
        with Terminal([COMMAND, str(log)]) as terminal:
            return seconds_until(terminal, "Billed: read", began)

    tiny, large = folder / "tiny.jsonl", folder / "large.jsonl"
    workloads.write(tiny, workloads.agents(broken=True), requests=3)
    workloads.write(large, workloads.agents(broken=True), megabytes=1000)
    small, big = (median(first_verdict(log) for _ in range(5)) for log in (tiny, large))
    print(f"| first verdict on a 1 GB log | {big * 1000:,.0f} ms | {big / small:.1f} × a log of 3 requests |")


def presses_while_busy(folder: Path) -> None:
    workloads.write(log := folder / "production.jsonl", Product().log(), megabytes=300)
    with Terminal([COMMAND, str(log)]) as terminal:
        terminal.wait_for("Diverges from")
        terminal.send("1g")
        terminal.wait_for("#1  ")
        numbers = count(2)
        for work, next_sign in (("loads", "trying fixes"), ("is planned", "fixable")):
            times = []
            while next_sign not in terminal.text:
                times.append(press(terminal, "j", f"#{next(numbers)}  "))
            print(f"| a key while the production log {work} | {median(times):.0f} ms | slowest {max(times):.0f} ms |")


if __name__ == "__main__":
    print("| What | Median | |\n|---|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        key_presses(Path(scratch))
        first_verdicts(Path(scratch))
        presses_while_busy(Path(scratch))
