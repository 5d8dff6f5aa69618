"""Describes what varies in a family: each value's label, some examples, and how often it changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from inspector.diagnosis.blocker_names import name_of, sample, usual_path
from inspector.diagnosis.diagnose import Diagnosis
from inspector.diagnosis.patterns import Pattern, setting_value
from inspector.diagnosis.verdict import Spot
from inspector.families.family import Family
from inspector.families.sharing import LEAST_MOVE, Per
from inspector.prompts.compare import shown_label, text_of
from inspector.prompts.model import Prompt
from inspector.text.changes import Change, heading_in, is_clockwork, line_label
from inspector.tokens.vocabulary import BYTES_PER_TOKEN

_EXAMPLES = 3
_MOST_LABELLED_LINES = 6  # a longer text is one value
_LONGEST = 200  # characters of an example
_LONGEST_LABEL = 60
_PASSAGE = LEAST_MOVE * BYTES_PER_TOKEN
_MOST_READ = 2000  # bytes of a value
_MOST_VARIABLES = 8  # of one finding
_MOST_VALUES = 32  # that are looked at in one prompt
_WORDS_IN_FRONT = re.compile(r".*[^\w\n-]")


class Variable(NamedTuple):
    """`label` and `examples` are log text."""

    path: str
    label: str
    examples: tuple[str, ...]
    per: Per


class _Value(NamedTuple):
    path: str
    text: str
    in_front: str


def variables(diagnosis: Diagnosis, pattern: Pattern) -> tuple[Variable, ...]:
    family, (_, cause, site) = diagnosis.families[pattern.key.family - 1], pattern.key
    shown = sample(diagnosis, pattern.requests, cause, site)
    if site.spot == Spot.SETTING and shown and (change := shown[0][1].setting):
        values = [setting_value(call.prompt, change.name) for call in family.calls]
        examples = _examples([(value or "unset").strip('"') for value in values])
        return (Variable(change.path, change.path, examples, _per(diagnosis, family, values)),)
    if site.spot in (Spot.TOOLS, Spot.HISTORY):
        named = [name for item in shown if (name := name_of(diagnosis, *item)).naming.change == Change.VOLATILE_VALUE]
        path = usual_path(diagnosis, pattern.requests, example=pattern.example, cause=cause, site=site) or ""
        examples = _examples([value for name in named for value in (name.naming.before, name.naming.after)])
        return (Variable(path, line_label(named[0].new_line), examples, Per.REQUEST),) if named else ()
    if site.spot not in (Spot.SLOT, Spot.RELEASE):
        return ()
    numbers = dict.fromkeys(number for verdict, _ in shown for number in (verdict.baseline, verdict.number) if number)
    slot = int(site.name)
    prompts = [diagnosis[number].reading.call.prompt for number in numbers]
    seen = [item for prompt in prompts for item in islice(_values(family, prompt, slot, site.spot), _MOST_VALUES)]
    texts_by_label = Counter([label for label, _ in {(label, value.text) for _, label, value in seen}])
    found: defaultdict[tuple[Per, str, str], list[_Value]] = defaultdict(list)
    for per, label, value in seen:
        # Words that only one value begins with are part of that value.
        label = label if texts_by_label[label] > 1 else ""
        found[per, label, "" if label else value.in_front].append(value)
    is_periodic = site.spot == Spot.RELEASE or _is_periodic(family, slot)
    described = [_variable(Per.PERIOD if is_periodic else per, label, own) for (per, label, _), own in found.items()]
    # One value can stand in many places.
    return tuple({variable.examples: variable for variable in reversed(described)}.values())[::-1][:_MOST_VARIABLES]


def _values(family: Family, prompt: Prompt, slot: int, spot: Spot) -> Iterator[tuple[Per, str, _Value]]:
    template = family.template
    placed = template.placed(prompt, template.front_end(prompt))
    for (block, own_slot, per), run in groupby(
        placed, lambda item: (item.block, item.stretch.filling.slot, item.stretch.filling.per)
    ):
        stretches = [item.stretch for item in run if item.stretch.filling.released or spot == Spot.SLOT]
        if own_slot != slot or not stretches:
            continue
        passage, start, end = text_of(prompt.blocks[block]), stretches[0].start, stretches[-1].end
        if passage is None:
            text, in_front = shown_label(family.store, prompt.blocks[block]).strip(), ""
        else:
            text = family.store.quoted(passage, start, min(end, start + _MOST_READ)).decode(errors="ignore").strip()
            in_front = family.store.quoted(passage, max(start - _LONGEST, 0), start).decode(errors="ignore")
        path, lines = (
            prompt.path(block) + (prompt.blocks[block].fields[0].path if stretches[0].end else ""),
            text.splitlines(),
        )
        in_front = (in_front.strip() or template.text_in_front(stretches[0].identity).strip()).rpartition("\n")[2]
        if len(lines) <= _MOST_LABELLED_LINES and all(map(line_label, lines)):
            yield from ((per, line_label(line), _Value(path, line.strip(), in_front)) for line in lines)
        else:
            yield per, "", _Value(path, text, in_front)


def _variable(per: Per, label: str, values: Sequence[_Value]) -> Variable:
    texts = list(dict.fromkeys(value.text for value in values))
    opening = _WORDS_IN_FRONT.match(texts[0], 0, min(Prefix.similarity(min(texts), max(texts)), _LONGEST_LABEL))
    label = label or heading_in(values[0].in_front)
    is_a_passage = any(len(text) >= _PASSAGE for text in texts)  # which no line of it names
    if not label and not is_a_passage and len(texts) > 1 and opening and any(map(str.isalpha, opening[0])):
        label = opening[0].strip()
    paths = {value.path for value in values}
    path = values[0].path if len(paths) == 1 else re.sub(r"\[\d+\]", "[*]", values[0].path)
    examples = _examples([text.removeprefix(label).strip() for text in texts])
    return Variable(path, label or _ending(values[0].in_front), examples, per)


def _ending(line: str) -> str:
    return line if len(line) <= _LONGEST_LABEL else "…" + line[-_LONGEST_LABEL:].partition(" ")[2]


def _examples(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(value[:_LONGEST] for value in list(dict.fromkeys(values))[:_EXAMPLES])


def _in_the_system_prompt(family: Family, slot: int) -> Iterator[tuple[int, ...]]:
    """The runs that fill the slot in each request."""
    cuts = family.template.cuts
    for call in family.calls:
        digests = call.prompt.digests[call.prompt.tools_end : call.prompt.system_end]
        yield tuple([one.identity for digest in digests for one in cuts[digest] if one.filling.slot == slot])


def changed_only_twice(family: Family, slot: int) -> bool:
    return len(list(islice(groupby(_in_the_system_prompt(family, slot)), 4))) == 3


def _is_periodic(family: Family, slot: int) -> bool:
    values = list(_in_the_system_prompt(family, slot))
    texts = ["".join(map(family.template.text, value)) for value, _ in islice(groupby(values), 2)]
    return _one_after_another(values) and len(texts) > 1 and is_clockwork(*texts)


def _per(diagnosis: Diagnosis, family: Family, values: Sequence[Hashable]) -> Per:
    held = {(verdict.conversation, value) for verdict, value in zip(diagnosis.members(family), values, strict=True)}
    conversations, distinct = len({conversation for conversation, _ in held}), len(set(values))
    if _one_after_another(values) and len(held) > distinct:
        return Per.PERIOD
    if len(held) > conversations or distinct == len(values):
        return Per.REQUEST
    return Per.CONVERSATION if distinct == conversations else Per.GROUP


def _one_after_another(values: Sequence[Hashable]) -> bool:
    """Each value lasts for some requests, and never comes back."""
    return sum(1 for _ in groupby(values)) == len(set(values)) <= len(values) / 2
