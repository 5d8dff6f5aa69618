"""The sizes that decide what counts as the same text. They are in bytes, and none depends on where its lines end."""

LEAST_CHAIN = 200  # about 40 words; formulaic prose repeats anything shorter by chance
LEAST_COPY = 48  # a shorter match is a stock phrase, and counts only between longer ones
LONGEST_VALUE = 320  # about 60 words, or a signed URL; a longer gap ends a chain
LEAST_SERIES = 6  # values in one text; fewer are lines of their own, and are told apart by their labels
MOST_WORDS_OF_A_VALUE = 8  # more is prose, and a text with prose filled in all through it is a form letter
