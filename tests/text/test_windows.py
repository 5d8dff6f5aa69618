"""The table of windows, held against a plain dictionary."""

from random import Random

import pytest

from inspector.text.windows import WINDOW, Excerpt, Windows
from tests.prose import prose


def random_excerpts(seed):
    rng, address = Random(seed), 0
    phrases = [prose(rng.randint(8, 40), (seed, at)).encode() for at in range(30)]
    for _ in range(25):
        data = b" ".join(rng.choices(phrases, k=rng.randint(2, 6))).ljust(WINDOW)
        yield Excerpt(data, address, text=address)
        address += len(data) + 1


@pytest.mark.parametrize("seed", range(8))
def test_each_window_leads_to_its_latest_place_however_the_texts_are_batched(seed):
    excerpts, windows, size = list(random_excerpts(seed)), Windows(), 1 + 3 * seed
    found = [one for at in range(0, len(excerpts), size) for one in windows.add(excerpts[at : at + size])]
    latest, stock = {}, set()
    for excerpt, matches in zip(excerpts, found, strict=True):
        last = len(excerpt.data) - WINDOW
        places = [at for at in range(1, last) if excerpt.data[at - 1] in b"pwyPWY7"] + [last]
        own = {at: excerpt.data[at : at + WINDOW] for at in places}
        stock |= {window for window in own.values() if list(own.values()).count(window) > 1}
        seeds = [(at, latest[window]) for at, window in own.items() if window in latest]
        assert (matches.seeds if matches else []) == seeds
        if matches:
            assert list(matches.places) == places
            assert matches.stock == {at for at, window in own.items() if window in stock}
        latest |= {window: excerpt.address + at for at, window in own.items()}
    assert stock and sum(map(bool, found)) > 10
