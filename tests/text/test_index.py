"""The index and the aligner, on seeded random edits of random prose."""

from itertools import pairwise
from random import Random
from types import SimpleNamespace

import pytest

from inspector.text import indexing
from inspector.text.indexing import GrowingLog, Indexer
from inspector.text.runs import cut_into_runs, own_spans
from tests.making import OPENAI, analyse, calls, plain_chat
from tests.prose import prose


def indexed(*texts):
    analysis = analyse(calls(*[plain_chat(one, "Go on.") for one in texts], url=OPENAI))
    indexer, passages = Indexer(analysis.store), []
    for verdict in analysis.timeline:
        index = indexer.add([(verdict.number, prompt := verdict.reading.call.prompt)])
        passages.append(prompt.blocks[0].fields[0].passage)
    return SimpleNamespace(index=index, texts=passages, read=analysis.store.read_range)


def spliced(seed):
    """Four texts, each made of some of six passages and of passages of its own."""
    rng = Random(seed)
    shared = [prose(rng.randint(150, 500), (seed, at)) for at in range(6)]
    parts = [[*rng.sample(shared, 4), prose(rng.randint(100, 300), (seed, "own", at))] for at in range(4)]
    return [rng.sample(own, len(own)) for own in parts], rng.choice([" ", "\n", "\n\n"])


@pytest.mark.parametrize("seed", range(12))
def test_segments_cover_a_text_and_each_equals_its_origin(seed):
    parts, between = spliced(seed)
    found = indexed(*map(between.join, parts))
    for text in found.texts:
        segments = found.index.segments(text)
        assert (segments[0].start, segments[-1].end) == (0, text.size)
        assert all(one.end == following.start for one, following in pairwise(segments))
        for one in segments:
            source = found.index.source(one.origin)
            original = found.read(source.text, one.origin - source.address, one.origin_end - source.address)
            assert found.read(text, one.start, one.end).split() == original.split()


@pytest.mark.parametrize("seed", range(12))
def test_what_was_sent_before_is_found_in_any_order(seed):
    parts, between = spliced(seed)
    found, sent = indexed(*map(between.join, parts)), set()
    for number, (own, text) in enumerate(zip(parts, found.texts, strict=True), 1):
        known = sum(one.size for one in found.index.segments(text) if found.index.sender(one) != number)
        assert known == pytest.approx(sum(map(len, sent.intersection(own))), abs=0.02 * text.size)
        sent.update(own)


@pytest.mark.parametrize("seed", range(12))
def test_runs_cover_a_text_and_one_spelling_is_one_text(seed):
    parts, between = spliced(seed)
    found, seen = indexed(*map(between.join, parts)), {}
    for text, runs in cut_into_runs(found.index, [(text,) for text in found.texts], {}).items():
        assert [run.start for run in runs] + [text.size] == [0] + [run.end for run in runs]
        for run in runs:
            words = found.read(text, run.start, run.end).split()
            assert seen.setdefault(run.spelling, words) == words


def test_a_value_takes_only_its_own_sentence_out_of_a_long_line():
    found = indexed(*[f"{prose(600, 1)} Your ticket is {at}. {prose(600, 2)}" for at in (17, 4242)])
    spans = own_spans(found.index, found.texts)
    assert [[found.read(text, *span) for span in spans[text]] for text in found.texts] == [
        [b"Your ticket is 17. "],
        [b"Your ticket is 4242. "],
    ]


@pytest.mark.parametrize("late_by", [0, 2, 9])
def test_a_growing_log_has_the_index_that_it_would_get_at_once(late_by, monkeypatch):
    monkeypatch.setattr(indexing, "_UNSETTLED", 3)
    texts = [" ".join(own) for seed in (1, 2, 3) for own in spliced(seed)[0]]
    analysis = analyse(calls(*[plain_chat(one, "Go on.") for one in texts], url=OPENAI))
    *prompts, newest = [(verdict.number, verdict.reading.call.prompt) for verdict in analysis.timeline]
    growing = GrowingLog(analysis.store)
    earlier = growing.index_of(prompts)
    as_it_was = traced(earlier)

    prompts.insert(len(prompts) - late_by, newest)
    later = growing.index_of(prompts)

    assert traced(later) == traced(Indexer(analysis.store).add(prompts))
    assert traced(earlier) == as_it_was  # the screen may still show it
    assert (later.sources[0] is earlier.sources[0]) == (late_by <= 3)


def traced(index):
    return [(source.text, source.sender, source.segments) for source in index.sources]
