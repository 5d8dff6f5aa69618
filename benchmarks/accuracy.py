"""Scores the replay against recorded traffic, in which the provider's own usage is the answer.

Each .jsonl file under the folder is one recording in the native format, and each subfolder one project.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import orjson

from inspector.analysis.loading import Loader, Options
from inspector.diagnosis.totals import AGREEMENT
from inspector.diagnosis.verdict import Verdict
from inspector.logs.sources import find_sources

LEAST_TO_SCORE_COUNTS = 1000


def replay(folder: Path, tokenizer: str | None, hide_usage: bool) -> list[Verdict]:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as log:
        for file in sorted(folder.rglob("*.jsonl")):
            for line in file.read_bytes().splitlines():
                record = orjson.loads(line) | {"account": str(file.relative_to(folder))}
                if hide_usage:
                    record["response"] = {key: record["response"].get(key) for key in ("id", "name")}
                log.write(orjson.dumps(record) + b"\n")
        log.flush()
        return Loader([log.name], find_sources([log.name]), Options(tokenizer)).load().verdicts


def group_of(verdict: Verdict) -> str:
    rules = verdict.request.rules
    if rules.settings == "claude":
        return "Claude on Anthropic" if rules.provider == "anthropic" else "Claude elsewhere"
    return {"openai": "OpenAI", "deepseek": "DeepSeek", "gemini": "Gemini", "vertex": "Gemini"}.get(
        rules.provider, "Others"
    )


def agrees(billed: Verdict, guessed: Verdict) -> bool:
    truth, guess = billed.reading.tokens, guessed.reading.predicted
    return abs(guess.read / guess.input - truth.read / truth.input) <= AGREEMENT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokenizer")
    options = parser.parse_args()
    groups = defaultdict(list)
    for billed, blind in zip(*(replay(options.folder, options.tokenizer, hide) for hide in (False, True)), strict=True):
        if billed.reading.measured and billed.request.prompt:
            groups[group_of(billed)].append((billed, blind))
    print("| Cache | Requests | Followers | Read predicted, earlier usage known | Read predicted, no usage ", end="")
    print("| Unexplained | Count error, median project | Count error, worst project |\n|---" + "|--:" * 7 + "|")
    for name, pairs in sorted(groups.items()):
        followers = [pair for pair in pairs if pair[0].baseline]
        errors = defaultdict(list)
        for billed, blind in pairs:
            if billed.reading.tokens.input >= LEAST_TO_SCORE_COUNTS and billed.reading.call.complete:
                error = abs(blind.reading.predicted.input / billed.reading.tokens.input - 1)
                errors[Path(billed.request.account).parts[0]].append(error)
        by_project = [median(project) for project in errors.values()] or [float("nan")]
        informed = sum(agrees(billed, billed) for billed, _ in followers) / max(len(followers), 1)
        uninformed = sum(agrees(*pair) for pair in followers) / max(len(followers), 1)
        unexplained = sum("unexplained" in billed.causes for billed, _ in pairs)
        print(
            f"| {name} | {len(pairs)} | {len(followers)} | {informed:.0%} | {uninformed:.0%} | {unexplained} ", end=""
        )
        print(f"| {median(by_project):.1%} | {max(by_project):.1%} |")


if __name__ == "__main__":
    main()
