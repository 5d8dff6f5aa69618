"""Synthetic prose in which no two seeds share a phrase."""

from random import Random

_SYLLABLES = [first + second for first in "bcdfghklmnprstvwy" for second in ("a", "e", "i", "o", "u", "ar", "en")]


def prose(count, seed):
    """This many words, of about two tokens each, in sentences on one line."""
    rng = Random(f"prose {seed}")
    words = ["".join(rng.choices(_SYLLABLES, k=rng.randint(1, 3))) for _ in range(count)]
    return " ".join(" ".join(words[at : at + 12]).capitalize() + "." for at in range(0, count, 12))
