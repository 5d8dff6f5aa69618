"""Which vocabulary counts for a model, and where it comes from."""

import os
import threading
import time

import httpx2
import pytest
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from hypothesis import given
from hypothesis import strategies as st

import inspector
from inspector.basics.errors import InputError
from inspector.tokens import hub
from inspector.tokens.counting import STAND_IN, Countings
from inspector.tokens.passages import PassageStore
from inspector.tokens.vocabulary import FileVocabulary
from tests.making import OPENAI, analyse, call, calls, chat, last, openai_bill, plain_chat, report, words
from tests.tokens.vocabularies import WORDS, encode, small_tokenizer

CONTENT = small_tokenizer().to_str().encode()
O200K = "openai/gpt-oss-20b"


def answer_of(status):
    return HfHubHTTPError("", response=httpx2.Response(status, request=httpx2.Request("HEAD", "http://hub.invalid")))


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """What the hub was asked for. It has the stand-in and OpenAI's vocabulary."""
    names = []

    def download(repository, file, is_chosen, answered):
        names.append(repository)
        if repository not in (STAND_IN, O200K):
            raise answer_of(404)
        return CONTENT

    monkeypatch.setattr(hub, "cache_file", tmp_path.joinpath)
    monkeypatch.setattr(hub, "_download", download)
    monkeypatch.setattr(hub, "_was_silent", threading.Event())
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


def test_a_hub_that_hangs_is_waited_for_once_in_a_run_and_again_in_the_next(asked, monkeypatch):
    monkeypatch.setattr(hub, "_ANSWER_SECONDS", 0.05)
    monkeypatch.setattr(hub, "_download", lambda *given: asked.append(given[0]) or threading.Event().wait())
    assert "rougher" in notes([chat(1), plain_chat("a", "b")])
    assert asked == [STAND_IN]
    monkeypatch.setattr(hub, "_was_silent", threading.Event())
    notes([chat(1)])
    assert asked == [STAND_IN, STAND_IN]


@pytest.mark.parametrize(
    ("failure", "is_remembered"),
    [*((status, True) for status in (401, 403, 404)), (429, False), (503, False), ("offline", False), ("page", False)],
)
def test_only_a_refusal_keeps_the_next_run_from_asking(asked, monkeypatch, tmp_path, failure, is_remembered):
    def fail(*_):
        if failure == "page":
            return b"<html>Sign in to this network</html>"
        raise OfflineModeIsEnabled if failure == "offline" else answer_of(failure)

    with monkeypatch.context() as patch:
        patch.setattr(hub, "_download", fail)
        assert "rougher" in notes([chat(1)])
    assert (bool(list(tmp_path.iterdir())), "rougher" in notes([chat(1)])) == (is_remembered, is_remembered)
    for file in tmp_path.iterdir():
        os.utime(file, (0, time.time() - 7 * 3600))
    assert "rougher" not in notes([chat(1)])


def test_a_saved_file_that_is_damaged_is_fetched_again(asked, tmp_path):
    notes([chat(1)])
    (saved,) = tmp_path.iterdir()
    saved.write_bytes(CONTENT[:99])
    assert ("rougher" in notes([chat(1)]), saved.read_bytes()) == (False, CONTENT)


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
