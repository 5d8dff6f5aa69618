"""Times `prompt-diff report` beside a bare json.loads of each line. Needs about 2 GB in the temporary folder."""

import argparse
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from statistics import median

from benchmarks import workloads
from benchmarks.production import Product

COMMAND = [str(Path(sys.executable).with_name("prompt-diff")), "report"]
_PARSE = "import json, sys\nfor path in sys.argv[1:]:\n for line in open(path, 'rb'):\n  json.loads(line)"
FLOOR = [sys.executable, "-c", _PARSE]
STAND_IN = "openai-community/gpt2"
PARTS = ("usual", "large", "packed", "awkward", "vocabulary")
PUBLISHED = PARTS[:2]
Make = Callable[[], Iterator[workloads.Json]]
USUAL: dict[str, Make] = {
    "healthy agents": lambda: workloads.agents(broken=False),
    "every request broken": lambda: workloads.agents(broken=True),
    "many short requests": workloads.short_requests,
    "production": lambda: Product().log(),
}
AWKWARD: dict[str, tuple[Make, int]] = {
    "5 MB prompt changed at both ends": (lambda: workloads.changed_at_both_ends(42_000), 60),
    "the same on a single line": (lambda: workloads.changed_at_both_ends(42_000, " "), 60),
    "5,000 blocks in a request": (workloads.thousands_of_blocks, 50),
    "2 MB images": (workloads.large_images, 40),
    "one `previous_response_id` chain": (workloads.response_chain, 40_000),
    "short, billed, sharing nothing": (lambda: workloads.sharing_nothing(billed=True), 100_000),
    "the same without usage": (lambda: workloads.sharing_nothing(billed=False), 100_000),
    "one system prompt for all": (workloads.sharing_one_system_prompt, 100_000),
}


def measure(command: Sequence[str | Path], piped: Path | None = None) -> tuple[float, float]:
    """Seconds on the clock, and the peak MiB of one process."""
    began = time.perf_counter()
    source = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
    child = subprocess.Popen(command, stdin=source.stdout if source else subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status or (source and source.wait()):
        raise SystemExit(f"{command} ended with status {status}")
    return time.perf_counter() - began, used.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


class Log:
    """A workload on disk."""

    def __init__(self, folder: Path, make: Make, megabytes: float, requests: int | None) -> None:
        self.path = folder / "log.jsonl"
        self._requests = workloads.write(self.path, make(), megabytes, requests)

    def row(self, name: str, runs: int, argument: Path | str | None = None, tokenizer: str = STAND_IN) -> None:
        """`argument` is another form of the same log."""
        command, rounds = [*COMMAND, "--tokenizer", tokenizer], []
        for _ in range(runs):
            seconds, mib = measure([*command, argument or self.path], self.path if argument == "-" else None)
            rounds.append((seconds, seconds / measure([*FLOOR, self.path])[0], mib))
        seconds, ratio, mib = map(median, zip(*rounds, strict=True))
        sizes = f"{self.path.stat().st_size / 1e6:,.0f} | {self._requests:,}"
        print(f"| {name} | {sizes} | {seconds:.1f} | {ratio:.1f} | {mib:,.0f} |", flush=True)

    def as_gzip(self) -> Path:
        target = self.path.with_suffix(".gz")
        with self.path.open("rb") as plain, gzip.open(target, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)
        return target

    def as_array(self) -> Path:
        target = self.path.with_suffix(".json")
        with self.path.open() as lines, target.open("w") as array:
            array.writelines(("," if number else "[") + line.rstrip() for number, line in enumerate(lines))
            array.write("]")
        return target

    def as_conversations(self) -> Path:
        (target := self.path.with_suffix("")).mkdir()
        with self.path.open() as lines:
            for session, own in groupby(lines, lambda line: json.loads(line)["sessionId"]):
                (target / f"{session}.jsonl").write_text("".join(own))
        return target

    def as_files(self) -> Path:
        (target := self.path.with_suffix("")).mkdir()
        with self.path.open() as lines:
            for number, line in enumerate(lines):
                (target / f"{number:06}.json").write_text(json.dumps(json.loads(line), indent=2))
        return target


@contextmanager
def written(make: Make, megabytes: float = 1e6, requests: int | None = None) -> Iterator[Log]:
    with tempfile.TemporaryDirectory() as folder:
        yield Log(Path(folder), make, megabytes, requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PUBLISHED, help=", ".join(PARTS))
    parser.add_argument("--o200k", default="openai/gpt-oss-20b", help="OpenAI's vocabulary: a repository or a file")
    options = parser.parse_args()
    measure([*COMMAND, "samples/sparse.jsonl"])  # fetches the stand-in, if this is the first run
    print("| Workload | MB | Lines | Seconds | × parsing | Peak MiB |\n|---" + "|--:" * 5 + "|")
    if "usual" in options.parts:
        for name, make in USUAL.items():
            with written(make, 300) as log:
                log.row(name, 3)
        with written(workloads.transcripts, 300) as log:
            log.row("coding agents' transcripts", 3, log.as_conversations())
    if "large" in options.parts:
        with written(USUAL["production"], 1000) as log:
            log.row("production", 1)
    if "packed" in options.parts:
        with written(workloads.short_requests, 300) as log:
            log.row("from a pipe", 3, "-")
            log.row("gzip", 3, log.as_gzip())
            log.row("one JSON array", 3, log.as_array())
            log.row("one indented file for each", 3, log.as_files())
    for name, (make, requests) in AWKWARD.items() if "awkward" in options.parts else ():
        with written(make, requests=requests) as log:
            log.row(name, 3)
    if "vocabulary" in options.parts:
        with written(workloads.chats_with_gpt, 300) as log:
            log.row("chats with GPT, the stand-in", 5)
            log.row("chats with GPT, o200k", 5, tokenizer=options.o200k)


if __name__ == "__main__":
    main()
