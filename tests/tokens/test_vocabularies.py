"""Which vocabulary counts for a model, and where it comes from."""

import os
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import inspector
from inspector.errors import InputError
from inspector.tokens import hub
from inspector.tokens.counting import STAND_IN, Countings
from inspector.tokens.passages import PassageStore
from inspector.tokens.vocabulary import FileVocabulary
from tests.making import OPENAI, analyse, call, calls, chat, last, openai_bill, plain_chat, report, words
from tests.tokens.vocabularies import WORDS, encode, small_tokenizer

CONTENT = small_tokenizer().to_str().encode()
O200K = "openai/gpt-oss-20b"


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """What the hub was asked for. It has the stand-in and OpenAI's vocabulary."""
    names = []

    def download(repository, file, is_chosen, answered):
        names.append(repository)
        return {STAND_IN: CONTENT, O200K: CONTENT}[repository]

    monkeypatch.setattr(hub, "cache_file", tmp_path.joinpath)
    monkeypatch.setattr(hub, "_download", download)
    return names


def notes(log, **options):
    return " ".join(report(log, **{"tokenizer": None} | options)["assumptions"])


def test_a_models_own_vocabulary_is_fetched_once_and_is_not_scaled(asked):
    body = plain_chat(words(200), "Why?")
    for _ in range(2):
        assert last([body], tokenizer=None)["predicted"]["input"] == len(encode(words(200))) + 4 + 2 * 4 + 3
    assert asked == [O200K] and "as the model's own vocabulary" in notes([body])


def test_the_divergent_token_is_exact(asked):
    log = calls(*(plain_chat(f"{words(90)} the order {number}", "Why?") for number in (1, 2)), url=OPENAI)
    analysis = analyse(log, tokenizer=None)
    found = analysis.divergence(analysis.timeline[1])
    assert (found.token, found.is_exact) == (3 + len(encode(f"{words(90)} the order ")), True)


def test_a_tool_counts_as_its_declaration(asked):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}, "by": {"enum": ["a", "b"]}}, "required": ["n"]}
    tool = {"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": schema}}
    bare, equipped = (last([plain_chat("a", "b") | more], tokenizer=None) for more in ({}, {"tools": [tool]}))
    declared = '// Finds.\ntype find = (_: {\nn: number,\nby?: "a" | "b",\n}) => any;\n\n'
    assert equipped["predicted"]["input"] - bare["predicted"]["input"] == len(encode(declared)) + 10


def test_no_name_from_a_log_reaches_the_hub_and_a_missing_vocabulary_is_labelled(asked):
    log = [plain_chat("a", "b", model) for model in ("acme/secret-model", "acme/qwen3-secret")]
    assert "The model's own, Qwen/Qwen3-8B, could not be fetched" in notes(log) + notes(log)
    assert asked == [STAND_IN, "Qwen/Qwen3-8B"]


def test_no_vocabulary_is_loaded_for_prompts_that_their_bills_show_to_be_too_short(asked):
    assert last([call(0, plain_chat("a", "b"), openai_bill(20, 0), OPENAI)], tokenizer=None)["causes"] == ["too_short"]
    assert set(asked) <= {O200K} and not analyse([call(0, plain_chat("a", "b"), openai_bill(20, 0), OPENAI)]).countings


def test_an_empty_variable_chooses_no_tokenizer(asked, monkeypatch):
    monkeypatch.setenv("PROMPT_DIFF_TOKENIZER", "")
    assert inspector.analyse([chat(1)]).summary.requests == 1 and asked == [STAND_IN]


def test_a_hub_that_hangs_is_waited_for_once_in_six_hours(asked, monkeypatch, tmp_path):
    monkeypatch.setattr(hub, "_ANSWER_SECONDS", 0.05)
    monkeypatch.setattr(hub, "_download", lambda *given: asked.append(given[0]) or threading.Event().wait())
    assert "rougher" in notes([chat(1), plain_chat("a", "b")])
    assert asked == [STAND_IN]
    os.utime(next(tmp_path.iterdir()), (0, time.time() - 7 * 3600))
    assert (hub.fetched(O200K, "tokenizer.json"), asked) == (None, [STAND_IN, O200K])


@pytest.mark.parametrize("choice", ["nobody/nothing", "missing.json"])
def test_a_chosen_tokenizer_is_never_replaced_silently(asked, choice):
    with pytest.raises(InputError, match=choice):
        Countings(choice)


def test_a_chosen_tokenizer_is_only_a_stand_in_for_a_model_whose_vocabulary_is_secret(tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(CONTENT)
    assert "stand-in vocabulary, tokenizer.json" in notes([chat(1)], tokenizer=str(tmp_path / "tokenizer.json"))


def test_boundaries_are_in_bytes():
    assert FileVocabulary("small", CONTENT).boundaries("é the") == [1, 2, 6]


@given(st.lists(st.sampled_from([*WORDS, "é", "x", "\n", ". "]), min_size=1, max_size=9), st.randoms())
def test_a_text_in_pieces_counts_as_it_does_whole(alphabet, rng):
    text = "".join(rng.choices(alphabet, k=9)) + words(40).replace("\n", rng.choice([". I", "\n\n"])) * 2
    vocabulary, store = FileVocabulary("small", CONTENT), PassageStore(Countings("rough"))
    passage, byte = store.add(text.encode()), rng.randrange(len(text.encode()))
    assert store.exact_count(passage.leaves(), vocabulary) == len(encode(text))
    assert store.tokens_before(passage, byte, vocabulary) == sum(end <= byte for end in vocabulary.boundaries(text))
