"""Vocabularies, and what images and documents count."""

import base64
import io
import struct
from importlib.util import find_spec

import pytest
from pypdf import PdfWriter

from inspector.tokens.vocabulary import RoughVocabulary
from tests.making import SONNET, analyse, ask, call, chat, claude_bill, last, text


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


def test_ctok_is_used_only_without_usage(monkeypatch):
    monkeypatch.setattr("inspector.tokens.close_counter.find_spec", find_spec)
    assert analyse([call(0, chat(1))]).used_ctok == (find_spec("ctok") is not None)
    assert not analyse([call(0, chat(1)), call(9, chat(2), claude_bill(0, 6000))]).used_ctok
