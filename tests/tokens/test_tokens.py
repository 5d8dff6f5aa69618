"""Vocabularies, and what images and documents count."""

import base64
import io
import os
import struct
import threading
import time
from importlib.util import find_spec

import pytest
from pypdf import PdfWriter
from tokenizers import Tokenizer, models

from inspector.errors import InputError
from inspector.tokens import vocabulary
from inspector.tokens.vocabulary import RoughVocabulary, load_vocabulary
from tests.making import SONNET, analyse, ask, call, chat, claude_bill, last, report, text


@pytest.fixture
def tokenizer():
    return Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2, "Ã": 3, "©": 4}, [("a", "b")], byte_level=True))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Stands in for the download."""
    monkeypatch.setattr(vocabulary, "cache_file", tmp_path.joinpath)

    def answer_with(fetch):
        stand_in = type("Hub", (), {"from_pretrained": lambda name, token: fetch(), "from_file": Tokenizer.from_file})
        monkeypatch.setattr(vocabulary, "Tokenizer", stand_in)

    return answer_with


def test_a_tokenizer_file_gives_counts_and_byte_boundaries(tokenizer, tmp_path):
    tokenizer.save(tmp_path / "tokenizer.json")
    loaded = load_vocabulary(str(tmp_path / "tokenizer.json"))
    assert (loaded.count("abé"), loaded.boundaries("abé")) == (3, [2, 3, 4])


def test_the_default_is_fetched_once(tokenizer, hub):
    fetched = []
    hub(lambda: fetched.append(1) or tokenizer)
    assert [load_vocabulary().count("abab") for _ in range(2)] == [2, 2]
    assert fetched == [1]


def test_a_hub_that_hangs_gives_rough_counts(hub, monkeypatch):
    monkeypatch.setattr(vocabulary, "_DEFAULT_WAIT_SECONDS", 0.01)
    hub(threading.Event().wait)
    assert load_vocabulary().name == "rough"
    assert any("rougher" in note for note in report([chat(1)], tokenizer=None)["assumptions"])


def test_a_hub_that_cannot_be_reached_is_left_alone_for_a_while(hub, tmp_path):
    tries = []
    hub(lambda: tries.append(1) or 1 / 0)
    assert ([load_vocabulary().name for _ in range(2)], len(tries)) == (["rough", "rough"], 1)
    os.utime(next(tmp_path.iterdir()), (0, time.time() - 7 * 3600))
    assert (load_vocabulary().name, len(tries)) == ("rough", 2)


@pytest.mark.parametrize("choice", ["nobody/nothing", "missing.json"])
def test_a_chosen_tokenizer_is_never_replaced_silently(hub, choice):
    hub(lambda: 1 / 0)
    with pytest.raises(InputError, match=choice):
        load_vocabulary(choice)


def test_rough_boundaries_cover_the_text():
    assert RoughVocabulary().boundaries("Naïve ☕\n")[-1] == len("Naïve ☕\n".encode())


def counted(block, model=SONNET):
    with_it, without = (
        last([ask([], *content, model=model)])["predicted"]["input"] for content in ([text("?"), block], [text("?")])
    )
    return with_it - without


def png(width, height, padding=0):
    header = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sIIBBBBB", 13, b"IHDR", width, height, 8, 2, 0, 0, 0)
    return base64.b64encode(header + bytes(padding + 40)).decode()


def test_an_image_counts_by_its_pixels():
    for padding in (0, 500_000):
        source = {"type": "base64", "media_type": "image/png", "data": png(280, 560, padding)}
        assert counted({"type": "image", "source": source}) == pytest.approx(200, abs=2)
    assert (
        counted({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{png(1024, 1024)}"}}, "gpt-4o")
        == 765
    )


def test_a_document_counts_by_its_pages():
    writer, file = PdfWriter(), io.BytesIO()
    for _ in range(3):
        writer.add_blank_page(100, 100)
    writer.write(file)
    source = {"type": "base64", "media_type": "application/pdf", "data": base64.b64encode(file.getvalue()).decode()}
    assert counted({"type": "document", "source": source}) == pytest.approx(4800, abs=5)


def test_earlier_bills_scale_later_estimates():
    assert last([call(0, chat(1), claude_bill(0, 12_000)), call(9, chat(1, seed=2))])["predicted"][
        "input"
    ] == pytest.approx(12_000, rel=0.01)


def test_ctok_is_used_only_without_usage():
    assert analyse([call(0, chat(1))]).used_ctok == (find_spec("ctok") is not None)
    assert not analyse([call(0, chat(1)), call(9, chat(2), claude_bill(0, 6000))]).used_ctok
