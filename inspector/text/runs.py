"""Lines up any number of texts, by cutting each into runs that have the same identity wherever they stand.

Long text that several have is cut where its copies begin and end. Those cuts are moved to the nearest sentence or
line, so that a value takes its label with it. What is left between them is known by its own words.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from operator import attrgetter

from xxhash import xxh3_64_intdigest as digest_of

from inspector.basics.value import Value
from inspector.text.chains import unwrapped
from inspector.text.index import ByteRange, Index, Segment, clipped
from inspector.text.limits import LEAST_CHAIN, LEAST_COPY, LEAST_SERIES, LONGEST_VALUE, MOST_WORDS_OF_A_VALUE
from inspector.text.words import bag_of
from inspector.tokens.passages import Passage

LEFT_OUT = -1  # the identity of a span that is not compared
SENTENCE_END = re.compile(rb"(?:\n|[.!?] |\xe3\x80\x82)\s*")
_PARAGRAPH_END = re.compile(rb"\n[ \r]*\n\s*")
_WORD_EDGE = re.compile(rb"""(?<=[\s"'`,()[\]<>{}|])|(?=[\s"'`,()[\]<>{}|\xe0-\xff])""")
_TITLE = re.compile(rb"[^\n]{1,%d}\n\s*" % LEAST_COPY)
_PLACE = attrgetter("start", "end")
_BLANK = digest_of(b"")
_REACH = LONGEST_VALUE // 2  # how far a cut may move


class Run(Value, frozen=True):
    identity: int
    spelling: int  # differs where the same words have another order or spacing
    start: int
    end: int
    is_copied: bool = False  # it is long, and others have it too
    is_open: bool = False  # it ends inside a sentence


def cut_into_runs(
    index: Index, forms: Collection[Sequence[Passage]], left_out: Mapping[Passage, ByteRange]
) -> dict[Passage, list[Run]]:
    """Each form is the texts of one prompt."""
    if not forms:
        return {}
    cutter = _Cutter(index, forms, left_out)
    runs = {text: cutter.runs(text) for text in cutter.copies}
    stock = set[int]().union(*[_stock(chain.from_iterable(map(runs.__getitem__, form))) for form in forms])
    return {text: _in_their_places(own, stock) for text, own in runs.items()} if stock else runs


def own_spans(index: Index, versions: Sequence[Passage]) -> dict[Passage, list[ByteRange]]:
    """For each version of a text, the spans that not all of them have."""
    runs = cut_into_runs(index, [(text,) for text in dict.fromkeys(versions)], {})
    common = set.intersection(*[{run.identity for run in own} for own in runs.values()])
    return {text: [(run.start, run.end) for run in own if run.identity not in common] for text, own in runs.items()}


class _Cutter:
    def __init__(
        self, index: Index, forms: Collection[Sequence[Passage]], left_out: Mapping[Passage, ByteRange]
    ) -> None:
        self._index, self._store = index, index.store
        atoms = _atoms(index, {text: left_out.get(text) for form in forms for text in form})
        origins = [[atom.origin for text in form for atom in atoms[text]] for form in forms]
        uses = Counter([origin for own in origins for origin in set(own)])
        self.copies = {text: [atom for atom in own if uses[atom.origin] > 1] for text, own in atoms.items()}
        around_values = [pair for text in self.copies for pair in self._around_a_series(text)]
        self._ends_before_a_value = {before.origin_end for before, _ in around_values}
        self._starts_after_a_value = {after.origin for _, after in around_values}
        self._trims: dict[ByteRange, Run] = {}
        self._bags: dict[int, int] = {}  # by spelling
        self._with_a_break: set[int] = set()  # the long runs in which a paragraph ends
        fixed = _in_one_order([[origin for origin in own if uses[origin] == len(forms)] for own in origins])
        self._left_out = left_out
        self._parts: dict[Passage, list[Run]] = {}
        framed: set[int] = set()
        for text, own in self.copies.items():
            gaps, across = self._paragraphs(text, self._solid(text, [atom for atom in own if atom.origin in fixed]))
            self._parts[text] = gaps + across
            framed.update([part.identity for part in across])
        spellings: defaultdict[int, set[int]] = defaultdict(set)
        for part in chain.from_iterable(self._parts.values()):
            spellings[part.identity].add(part.spelling)
        # Values that change places by chance must not make the constant text between them vary.
        if framed:
            bags = [{part.identity for text in form for part in self._parts[text]} for form in forms]
            for bag in framed - set.intersection(*bags):
                del spellings[bag]
        reordered = {bag for bag, own in spellings.items() if bag and len(own) > 1}
        held = [reordered.intersection([part.identity for part in parts]) for parts in self._parts.values()]
        self._reordered = Counter(chain.from_iterable(held))  # how many texts have each

    def runs(self, text: Passage) -> list[Run]:
        runs = self._solid(text, [])
        reordered = [part for part in self._parts[text] if part.identity in self._reordered]
        # A shuffled list that all have comes before the list together with one conversation's own text.
        for part in sorted(reordered, key=lambda part: (-self._reordered[part.identity], part.start - part.end)):
            runs += [] if _overlaps(part, runs) else [part]
        solid = [run for run in self._solid(text, self.copies[text]) if run.identity != LEFT_OUT]
        runs += [run for run in solid if not (runs and _overlaps(run, runs))]
        runs.sort(key=_PLACE)
        runs += [run for start, end in _between(runs, text.size) for run in self._loose(text, start, end)]
        return self._as_a_series(_tied(_with_their_spacing(sorted(runs, key=_PLACE))), text) or [Run(0, 0, 0, 0)]

    def _around_a_series(self, text: Passage) -> list[tuple[Segment, Segment]]:
        """If many short values stand in a text, the copied segments in front of each and behind it."""
        gaps = [
            (one, following)
            for one, following in pairwise([atom for atom in self.copies[text] if atom.size >= LEAST_COPY])
            if 0 < following.start - one.end <= min(LONGEST_VALUE, one.size, following.size)
        ]
        if len(gaps) < LEAST_SERIES:
            return []
        data = self._store.read(text)
        values = [gap for gap in gaps if len(data[gap[0].end : gap[1].start].split()) <= MOST_WORDS_OF_A_VALUE]
        return values if len(values) >= LEAST_SERIES else []

    def _loose(self, text: Passage, start: int, end: int) -> Iterator[Run]:
        """A long paragraph that is all new is one run, so that no chance sentence of it counts as shared."""
        data = self._store.read_range(text, start, end)
        for low, high in _parts(_PARAGRAPH_END, data, 0, len(data)):
            is_whole = high - low >= 2 * LEAST_CHAIN and not any(
                start + low <= atom.start and atom.end <= start + high for atom in self.copies[text]
            )
            if is_whole:
                body = _without_titles(data, low, high, at_the_start=True, at_the_end=True)
                spans = list(pairwise(sorted({low, *body, high})))
            else:
                spans = _parts(SENTENCE_END, data, low, high)
            for first, last in spans:
                part = unwrapped(data[first:last])
                identity, spelling = digest_of(part.strip(b" \r\t,")), digest_of(part.strip(b" "))
                yield Run(identity, spelling, start + first, start + last, is_open=last == len(data) and _is_open(data))

    def _paragraphs(self, text: Passage, frame: Sequence[Run]) -> tuple[list[Run], list[Run]]:
        """The parts that may be the same words in another order, with their bags of words for identities.

        The `frame` is what every form has in one order. First come the gaps in it, with their paragraphs and data,
        and then the paragraphs that run across it.
        """
        parts: list[Run] = []
        paragraphs: list[list[Run]] = [[]]  # each as its pieces in the gaps
        ends = [run.end for run in frame if run.identity in self._with_a_break or run.identity == LEFT_OUT]
        for start, end in _between(frame, text.size):
            data = self._store.read_range(text, start, end)
            own = [self._bag(data[low:high], start + low) for low, high in _parts(_PARAGRAPH_END, data, 0, len(data))]
            if paragraphs[-1] and bisect_right(ends, paragraphs[-1][-1].end) < bisect_right(ends, start):
                paragraphs.append([])
            paragraphs[-1].append(own[0])
            if len(own) > 1:
                paragraphs.append([own[-1]])
                own.append(_as_one(own))
            parts += own + [self._bag(data[low:high], start + low) for low, high in _bracketed(data)]
        return parts, [_as_one(pieces) for pieces in paragraphs if len(pieces) > 1]

    def _bag(self, data: bytes, start: int) -> Run:
        if (spelling := digest_of(unwrapped(data).strip())) not in self._bags:
            self._bags[spelling] = bag_of(data)
        return Run(self._bags[spelling], spelling, start, start + len(data))

    def _solid(self, text: Passage, atoms: Sequence[Segment]) -> list[Run]:
        """The long runs that are left of these atoms, and the span that is left out."""
        runs = [Run(LEFT_OUT, text.digest, *span, is_copied=True) for span in filter(None, [self._left_out.get(text)])]
        for atom in atoms:
            if (key := (atom.origin, atom.origin_end)) not in self._trims:
                self._trims[key] = self._trim(*key)
            if (run := self._trims[key]).start < run.end:
                runs.append(
                    Run(
                        run.identity,
                        run.identity,
                        atom.start + run.start,
                        atom.start + run.end,
                        is_copied=True,
                        is_open=run.is_open,
                    )
                )
        return sorted(runs, key=_PLACE)

    def _trim(self, origin: int, origin_end: int) -> Run:
        """What is left of an atom, from its own start."""
        follows_a_value, meets_a_value = origin in self._starts_after_a_value, origin_end in self._ends_before_a_value
        if origin_end - origin < LEAST_CHAIN and not (follows_a_value or meets_a_value):
            return Run(0, 0, 0, 0)
        source = self._index.source(origin)
        offset = max(origin - source.address - 4, 0)  # a sentence's end can lie across the cut
        data = self._store.read_range(source.text, offset, origin_end - source.address + 2)
        start = origin - source.address - offset
        end = start + origin_end - origin
        first, last = start, end
        if origin > source.address:
            first = _next_edge(data, start, [_WORD_EDGE] if follows_a_value else [SENTENCE_END, _WORD_EDGE])
        if origin_end < source.address + source.text.size:
            last = _last_edge(data, end, [_WORD_EDGE] if meets_a_value else [SENTENCE_END, _WORD_EDGE])
        if not (follows_a_value or meets_a_value):
            first, last = _without_titles(
                data,
                first,
                end=last,
                at_the_start=origin == source.address,
                at_the_end=origin_end == source.address + source.text.size,
            )
        identity = digest_of(unwrapped(data[first:last]))
        if _PARAGRAPH_END.search(data, first, last):
            self._with_a_break.add(identity)
        return Run(identity, identity, first - start, last - start, is_copied=True, is_open=_is_open(data[first:last]))

    def _as_a_series(self, runs: list[Run], text: Passage) -> list[Run]:
        """Many values in one text are one thing: where any of them is new, all are."""
        ends = [atom.end for atom in self.copies[text] if atom.origin_end in self._ends_before_a_value]
        if len(ends) < LEAST_SERIES:
            return runs
        starts = [run.start for run in runs]
        places = {bisect_left(starts, end - _REACH) for end in ends}
        values = set()
        for at in places:
            while at < len(runs) and runs[at].is_copied:
                at += 1
            while at < len(runs) and runs[at].end - runs[at].start <= LONGEST_VALUE and not runs[at].is_copied:
                values.add(at)
                at += 1
        series = hash(tuple([runs[at].identity for at in sorted(values)]))
        return [run.replace(identity=hash((series, at))) if at in values else run for at, run in enumerate(runs)]


def _atoms(index: Index, texts: Mapping[Passage, ByteRange | None]) -> dict[Passage, list[Segment]]:
    """Each text's segments, cut wherever one of any text begins or ends. So two atoms are equal or apart."""
    segments = {}
    for text, left_out in texts.items():
        own: Sequence[Segment] = index.segments(text)
        if left_out:
            own = clipped(own, 0, left_out[0]) + clipped(own, left_out[1], text.size)
        segments[text] = [segment for segment in own if segment.size >= LEAST_COPY]
    edges = sorted({edge for own in segments.values() for one in own for edge in (one.origin, one.origin_end)})
    atoms: dict[Passage, list[Segment]] = {text: [] for text in texts}
    for text, own in segments.items():
        for segment in own:
            shift = segment.start - segment.origin
            inside = edges[bisect_left(edges, segment.origin) : bisect_right(edges, segment.origin_end)]
            atoms[text] += [Segment(low + shift, high + shift, low) for low, high in pairwise(inside)]
    return atoms


def _in_one_order(rows: Sequence[Sequence[int]]) -> set[int]:
    """The items that have the same others in front of them in every row."""
    first, *others = [set(zip(row, accumulate(row), strict=True)) for row in set(map(tuple, rows))]
    return {item for item, _ in first.intersection(*others)}


def _overlaps(run: Run, others: Sequence[Run]) -> bool:
    return any(one.start < run.end and run.start < one.end for one in others)


def _as_one(parts: Sequence[Run]) -> Run:
    spelling = sum([hash((at, part.spelling)) for at, part in enumerate(parts[1:])]) + parts[0].spelling
    return Run(sum([part.identity for part in parts]) + len(parts), spelling, parts[0].start, parts[-1].end)


def _with_their_spacing(runs: Sequence[Run]) -> list[Run]:
    """Spacing alone is no run, but a part of the one in front of it."""
    joined: list[Run] = []
    for run in runs:
        if run.identity == _BLANK and joined and joined[-1].identity != LEFT_OUT:
            joined[-1] = joined[-1].replace(end=run.end, is_open=run.is_open)
        else:
            joined.append(run)
    return joined


def _tied(runs: list[Run]) -> list[Run]:
    """A scrap of a sentence in which a long run begins or ends, such as a bracket, is shared no wider than that run."""
    for at, run in enumerate(runs):
        in_front = runs[at - 1 : at] if at and runs[at - 1].is_open else []
        behind = runs[at + 1 : at + 2] if run.is_open else []
        ties = [one.identity for one in in_front + behind if one.is_copied and one.identity != LEFT_OUT]
        if ties and not run.is_copied:
            runs[at] = run.replace(identity=hash((run.identity, *ties)))
    return runs


def _stock(runs: Iterable[Run]) -> set[int]:
    """The runs that one prompt has again and again, as the records of a document have their wording."""
    counts = Counter([(run.identity, run.is_copied) for run in runs])
    return {identity for (identity, is_copied), count in counts.items() if count > (2 if is_copied else 1)}


def _in_their_places(runs: list[Run], stock: set[int]) -> list[Run]:
    """Stock text marks no one place, so it is known by the run in front of it."""
    for at, run in enumerate(runs):
        if at and run.identity in stock:
            runs[at] = run.replace(identity=hash((runs[at - 1].identity, run.identity)))
    return runs


def _is_open(data: bytes) -> bool:
    return not data.rstrip(b" ").endswith((b"\n", b".", b"!", b"?", "。".encode()))


def _between(runs: Sequence[Run], size: int) -> list[ByteRange]:
    edges = [0, *[edge for run in runs for edge in (run.start, run.end)], size]
    return [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]


def _parts(separator: re.Pattern[bytes], data: bytes, start: int, end: int) -> list[ByteRange]:
    """Splits a range of bytes behind each separator. Spacing at the very start goes with the first part."""
    first = end - len(data[start:end].lstrip())
    cuts = [found.end() for found in separator.finditer(data, first, end) if found.end() < end]
    return list(pairwise([start, *cuts, end]))


def _bracketed(data: bytes) -> list[ByteRange]:
    """The outermost list and the outermost object, where a long one stands in other text."""
    spans = [(data.find(opening), data.rfind(closing) + 1) for opening, closing in (b"[]", b"{}")]
    return [(start, end) for start, end in spans if start >= 0 and LEAST_CHAIN <= end - start < len(data.strip())]


def _without_titles(data: bytes, start: int, end: int, at_the_start: bool, at_the_end: bool) -> ByteRange:
    """A short line that opens or closes a text, such as a tag, is mostly the same whatever stands inside it."""
    if at_the_start and (title := _TITLE.match(data, start, end)):
        start = title.end()
    closing = data.rfind(b"\n", start, start + len(data[start:end].rstrip())) + 1
    return start, closing if at_the_end and closing and end - closing < LEAST_COPY else end


def _next_edge(data: bytes, at: int, patterns: Sequence[re.Pattern[bytes]]) -> int:
    ends = (found.end() for pattern in patterns for found in pattern.finditer(data, 0, at + _REACH))
    return next((end for end in ends if end >= at), at)


def _last_edge(data: bytes, at: int, patterns: Sequence[re.Pattern[bytes]]) -> int:
    for pattern in patterns:
        if ends := [found.end() for found in pattern.finditer(data, max(at - _REACH, 0)) if found.start() <= at]:
            return min(ends[-1], at)
    return at
