"""Times the inspector on a pseudo-terminal: key presses beside an empty Textual app, and the first verdict."""

import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from random import Random
from statistics import median

from benchmarks import workloads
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
        output = output[-200:] + terminal.read(0.05)
        if time.perf_counter() - since > 120:
            raise SystemExit(f"{wanted!r} never appeared")
    return time.perf_counter() - since


def median_press(terminal: Terminal, presses: Iterable[tuple[str, str]]) -> float:
    """Milliseconds from each key to the text that shows it has been dealt with."""
    times = []
    for key, wanted in presses:
        settle = time.perf_counter() + _PAUSES.uniform(0.1, 0.15)  # out of step with the frame rate
        while time.perf_counter() < settle:
            terminal.read(0.002)
        began = time.perf_counter()
        terminal.send(key)
        times.append(seconds_until(terminal, wanted, began))
    return median(times) * 1000


def key_presses(folder: Path) -> None:
    with Terminal([sys.executable, "-c", EMPTY_APP]) as terminal:
        terminal.wait_for("ready")
        empty = median_press(terminal, (("j", f"pressed {count}") for count in range(1, PRESSES + 1)))
    print(f"| a key in an empty Textual app | {empty:.1f} ms | 1.0 |")
    log = folder / "keys.jsonl"
    workloads.write(log, workloads.sharing_one_system_prompt(), requests=SMALL_REQUESTS)
    workloads.write(log, workloads.changed_at_both_ends(8500, start=SMALL_REQUESTS), requests=PRESSES + 2)
    with Terminal([COMMAND, str(log)]) as terminal:
        terminal.wait_for("fixable", 300)
        terminal.send("1G")
        last = SMALL_REQUESTS + PRESSES + 2
        terminal.wait_for(f"#{last}  claude")
        # The heading of the diff is drawn with the diff, after the list.
        taken = median_press(terminal, (("k", f"#{last - step}  claude") for step in range(1, PRESSES + 1)))
        print(f"| another 1 MB prompt, among 100,000 requests | {taken:.1f} ms | {taken / empty:.1f} |")
        terminal.send("z\t")
        taken = median_press(terminal, [("j", "▸")] * PRESSES)
        print(f"| a line down in the unfolded 1 MB diff | {taken:.1f} ms | {taken / empty:.1f} |")


def first_verdicts(folder: Path) -> None:
    def first_verdict(log: Path) -> float:
        began = time.perf_counter()
        with Terminal([COMMAND, str(log)]) as terminal:
            return seconds_until(terminal, "Billed: read", began)

    tiny, large = folder / "tiny.jsonl", folder / "large.jsonl"
    workloads.write(tiny, workloads.agents(broken=True), requests=3)
    workloads.write(large, workloads.agents(broken=True), megabytes=1000)
    small, big = (median(first_verdict(log) for _ in range(5)) for log in (tiny, large))
    print(f"| first verdict, 3 requests | {small * 1000:.0f} ms | 1.0 |")
    print(f"| first verdict, 1 GB | {big * 1000:.0f} ms | {big / small:.1f} |")
    with Terminal([COMMAND, str(large)]) as terminal:
        terminal.wait_for("Billed: read")
        terminal.send("1")
        taken = median_press(terminal, [("b", "previous"), ("b", "baseline")] * 8)
        print(f"| a key while the 1 GB log loads | {taken:.1f} ms | |")


if __name__ == "__main__":
    print("| What | Median | Ratio |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        key_presses(Path(scratch))
        first_verdicts(Path(scratch))
