"""Times `prompt-diff report` beside a bare json.loads of each line. Needs about 4 GB in the temporary folder."""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks import workloads

COMMAND = [str(Path(sys.executable).with_name("prompt-diff")), "report"]
FLOOR = [sys.executable, "-c", "import json, sys\nfor line in open(sys.argv[1], 'rb'):\n    json.loads(line)"]
Make = Callable[[], Iterator[workloads.Json]]
USUAL: dict[str, Make] = {
    "healthy agents": lambda: workloads.agents(broken=False),
    "every request broken": lambda: workloads.agents(broken=True),
    "many short requests": workloads.short_requests,
}
AWKWARD: dict[str, tuple[Make, int]] = {
    "5 MB prompt changed at both ends": (lambda: workloads.changed_at_both_ends(42_000), 60),
    "the same on a single line": (lambda: workloads.changed_at_both_ends(42_000, " "), 60),
    "5,000 blocks in a request": (workloads.thousands_of_blocks, 250),
    "2 MB images": (workloads.large_images, 40),
    "100,000 that share nothing": (workloads.sharing_nothing, 100_000),
    "100,000 with one system prompt": (workloads.sharing_one_system_prompt, 100_000),
}


def measure(command: list[str], piped: Path | None = None) -> tuple[float, float]:
    """CPU seconds and peak MiB."""
    source = subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) if piped else None
    child = subprocess.Popen(command, stdin=source.stdout if source else subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status or (source and source.wait()):
        raise SystemExit(f"{command} ended with status {status}")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def row(name: str, log: Path, requests: int, runs: int, way: str = "file") -> None:
    argument = {"file": str(log), "pipe": "-", "gzip": f"{log}.gz"}[way]
    if way == "gzip":
        with log.open("rb") as plain, gzip.open(argument, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)
    pairs = [
        (measure([*COMMAND, argument], log if way == "pipe" else None), measure([*FLOOR, str(log)]))
        for _ in range(runs)
    ]
    seconds, ratio = median(ours[0] for ours, _ in pairs), median(ours[0] / floor[0] for ours, floor in pairs)
    sizes = f"{log.stat().st_size / 1e6:,.0f} | {requests:,}"
    print(
        f"| {name} | {way} | {sizes} | {seconds:.1f} | {ratio:.1f} | {max(ours[1] for ours, _ in pairs):,.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["usual", "tenfold", "awkward"], help="usual, tenfold or awkward")
    parts = parser.parse_args().parts
    measure([*COMMAND, "samples/sparse.jsonl"])  # fetches the vocabulary and the prices, if this is the first run
    print("| Workload | From | MB | Requests | CPU s | × floor | Peak MiB |\n|---|---|--:|--:|--:|--:|--:|")
    for name, make in USUAL.items():
        for part, megabytes, runs in (("usual", 300, 5), ("tenfold", 3000, 1)):
            if part in parts:
                with tempfile.TemporaryDirectory() as folder:
                    log = Path(folder, "log.jsonl")
                    requests = workloads.write(log, make(), megabytes)
                    for way in ("file", "pipe", "gzip"):
                        row(name, log, requests, runs if way == "file" else 1, way)
    for name, (make, requests) in AWKWARD.items() if "awkward" in parts else ():
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log.jsonl")
            row(name, log, workloads.write(log, make(), requests=requests), 1)


if __name__ == "__main__":
    main()
