"""No edit cuts a character in two."""

from random import Random

import pytest

from tests.making import OPENAI, analyse, calls, plain_chat


@pytest.mark.parametrize("seed", range(40))
def test_a_history_inside_a_block_of_chinese_begins_and_ends_at_a_character(seed):
    rng = Random(seed)

    def said(size):
        return "".join(chr(rng.randrange(0x6B00, 0x6BC0)) for _ in range(size))

    def sentences(count):
        return "".join(f"{rng.choice(stock)}{rng.choice(stock)}。" for _ in range(count))

    stock, rules, bodies = [said(12) for _ in range(8)], said(2000), []
    for _ in range(3):
        history = ""
        for _ in range(5):
            question = sentences(rng.randrange(2, 12))
            bodies.append(plain_chat("Be brief.", f"{rules}\n\n{sentences(20)}\n\n{history}{question}\n\n{said(9)}"))
            history += f"{question}\n\n{sentences(rng.randrange(4, 30))}\n\n"
    for family in analyse(calls(*bodies, url=OPENAI)).diagnosis.families:
        for number, history in family.transcripts.items():
            text = bodies[number - 1]["messages"][1]["content"].encode()
            assert all(text[:edge].decode() for edge in (history.start, history.end, *history.newest))
