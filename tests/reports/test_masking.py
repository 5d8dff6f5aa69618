"""Keys and passwords that stand in prompts never leave the screen whole."""

from random import Random
from string import ascii_letters, digits

import pytest

from inspector.logs.masking import masked_text
from tests.making import calls, chat, jsonl, run

SHAPES = {
    "an issued key": "sk-ant-api03-{}",
    "a bearer token": "Authorization: Bearer {}",
    "a password": 'password = "{}"',
    "a password in a URL": "postgres://app:{}@db.example/shop",
    "a signature": "https://files.example/a.pdf?X-Amz-Signature={}",
}


def secret(seed):
    return "".join(Random(seed).choices(ascii_letters + digits, k=40)) + "7"


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_mask_keeps_the_length_and_tells_two_keys_apart(shape):
    texts = [shape.format(secret(seed)) for seed in (1, 2)]
    masks = list(map(masked_text, texts))
    assert masks[0] != masks[1] and list(map(len, masks)) == list(map(len, texts))
    assert secret(1)[8:24] not in masks[0]


@pytest.mark.parametrize("plain", ["The key is to be brief.", "token: 5", "password: <yours>", "Order 2027-01-03-17"])
def test_ordinary_text_is_left_alone(plain):
    assert masked_text(plain) == plain


@pytest.mark.parametrize("options", [(), ("--format", "json"), ("--fail-on", "changed")], ids=str)
def test_a_rotating_key_is_found_and_not_printed(options):
    heads = [
        " ".join(shape.format(secret(hash((at, n)))) for n, shape in enumerate(SHAPES.values())) for at in range(4)
    ]
    done = run("report", "-", *options, stdin=jsonl(calls(*[chat(1, f"{head}\n") for head in heads])))
    printed = (done.stdout + done.stderr).decode()
    assert "system[0]" in printed and "****" in printed
    assert not [one for at in range(4) for n in range(5) if (one := secret(hash((at, n)))[8:20]) in printed]
