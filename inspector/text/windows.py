"""Remembers where each short window of text was last seen. It takes many texts at once, as arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from inspector.basics.value import Value

WINDOW = 64  # bytes that are looked up at once: about a dozen words
# A window starts behind each of these, which is about one byte in twenty in any script.
_TRIGGERS = b"pwyPWY7" + bytes(range(0x85, 0xC0, 16))
_IS_A_TRIGGER = bytes([byte in _TRIGGERS for byte in range(256)])
_SLOT_BITS = 21  # a window takes the slot of an older one, so after about 100 MB of other text most are forgotten
_DIGEST_BITS = 40  # the other bits of a sort key hold the window's rank
_MOST_WINDOWS = 1 << 20  # at once. A text of over 20 MB has more, and is only sampled
_MIXER = np.uint64(0x9E3779B97F4A7C15)

Numbers = NDArray[Any]
Seed = tuple[int, int]  # a place, and an address in an earlier text that has the same window


class Excerpt(Value, frozen=True):
    data: bytes
    address: int  # of its first byte
    text: int  # any number that only the excerpts of the same text have


class Matches(NamedTuple):
    """What is known of the windows of one excerpt. Places are bytes into it."""

    seeds: list[Seed]
    places: Sequence[int]  # of all its windows
    stock: set[int]  # the places of windows that some text has twice, as each line of a log has its wording


class Windows:
    def __init__(self) -> None:
        self._checks = np.zeros(1 << _SLOT_BITS, np.uint32)  # 0 in an empty slot
        self._addresses = np.zeros(1 << _SLOT_BITS, np.int64)
        self._is_stock = np.zeros(1 << _SLOT_BITS, bool)

    def add(self, excerpts: Sequence[Excerpt]) -> Iterator[Matches | None]:
        """Takes them in order. None stands for one of which no window was seen before."""
        owners, places, digests = _windows_of(excerpts)
        addresses = places + np.array([one.address for one in excerpts])[owners]
        texts = np.array([one.text for one in excerpts])[owners]
        earlier, is_stock = self._exchange(digests, texts, addresses)
        seeds, stock = np.flatnonzero(earlier >= 0), np.flatnonzero(is_stock)
        seed_places, seed_addresses = places[seeds].tolist(), earlier[seeds].tolist()
        stock_places, every_place = places[stock].tolist(), places.data
        bounds = [_bounds(some, len(excerpts)) for some in (owners[seeds], owners[stock], owners)]
        for own_seeds, own_stock, own in zip(*bounds, strict=True):
            found = list(zip(seed_places[own_seeds], seed_addresses[own_seeds], strict=True))
            yield Matches(found, every_place[own], set(stock_places[own_stock])) if found else None

    def _exchange(self, digests: Numbers, texts: Numbers, addresses: Numbers) -> tuple[Numbers, Numbers]:
        """Stores the windows. Gives each one's latest address in an earlier text or -1, and whether it is stock."""
        rank_bits = 64 - _DIGEST_BITS
        keys = np.sort(digests << rank_bits | np.arange(len(digests), dtype=np.uint64)).view(np.int64)
        order, digests = keys & (1 << rank_bits) - 1, keys >> rank_bits & (1 << _DIGEST_BITS) - 1
        texts, addresses = texts[order], addresses[order]

        # From here on, the arrays have one item for each window and each text that has it.
        is_another = _changes(digests) | _changes(texts)
        firsts = np.flatnonzero(is_another)
        latest = addresses[np.append(firsts[1:], len(order)) - 1]
        digests = digests[firsts]
        slots, checks = digests >> (_DIGEST_BITS - _SLOT_BITS), digests.astype(np.uint32) | 1
        is_known, is_first = self._checks[slots] == checks, _changes(digests)
        earlier = np.where(is_first, np.where(is_known, self._addresses[slots], -1), np.roll(latest, 1))
        is_stock = (addresses[firsts] != latest) | (is_known & self._is_stock[slots])
        is_stock = np.maximum.accumulate(np.where(is_stock, digests, -1)) == digests  # in all later texts too
        self._checks[slots], self._addresses[slots], self._is_stock[slots] = checks, latest, is_stock

        items = np.empty_like(order)
        items[order] = np.cumsum(is_another) - 1
        return earlier[items], is_stock[items]


def _windows_of(excerpts: Sequence[Excerpt]) -> tuple[Numbers, Numbers, Numbers]:
    """For each window, the rank of its excerpt, its place in that, and its digest."""
    datas = [one.data.ljust(WINDOW) for one in excerpts]
    data, ends = b"".join(datas), np.cumsum(list(map(len, datas)))
    is_a_start = np.frombuffer(bytearray(b"\0" + data.translate(_IS_A_TRIGGER)), bool)
    is_a_start[ends[:, None] - np.arange(WINDOW)] = False
    is_a_start[ends - WINDOW] = True  # a short text may have no trigger
    starts = np.flatnonzero(is_a_start)
    starts = starts[:: len(starts) // _MOST_WINDOWS + 1]
    words = sliding_window_view(np.frombuffer(data, np.uint8), WINDOW)[starts].view(np.uint64)
    words *= _MIXER
    words ^= words >> 32
    digests: Numbers = words @ (_MIXER ** np.arange(1, words.shape[1] + 1, dtype=np.uint64))
    owners = np.repeat(np.arange(len(ends)), np.diff(np.searchsorted(starts, ends), prepend=0))
    return owners, starts - np.append(0, ends)[owners], digests >> (64 - _DIGEST_BITS)


def _changes(numbers: Numbers) -> Numbers:
    """Which of them differ from the one before."""
    changes = np.ones(len(numbers), bool)
    changes[1:] = numbers[1:] != numbers[:-1]
    return changes


def _bounds(owners: Numbers, count: int) -> Iterator[slice]:
    """Where the items of each excerpt stand."""
    edges = np.searchsorted(owners, np.arange(count + 1)).tolist()
    return map(slice, edges, edges[1:])
