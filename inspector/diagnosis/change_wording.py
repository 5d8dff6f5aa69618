"""The words for each kind of change."""

from inspector.diagnosis.differences import DROPPED_THINKING
from inspector.diagnosis.verdict import Change, Difference, Naming, Verdict
from inspector.diagnosis.voice import Voice
from inspector.display import spelled_out
from inspector.prompts.model import Section

_HEADLINES = {
    Change.VOLATILE_VALUE: "{subject} in {place}",
    Change.REORDERED: "{subject} reordered at {place}",
    Change.WHITESPACE: "{subject} changed in {place}",
    Change.INSERTED: "{subject} inserted at {place}",
    Change.REMOVED: "{subject} removed at {place}",
    Change.WINDOW_SLID: "history trimmed at {place}",
    Change.EDITED: "{subject} changed in {place}",
}


def headline(naming: Naming, place: str) -> str:
    return _HEADLINES[naming.change].format(subject=naming.subject, place=place)


def sentences(verdict: Verdict, difference: Difference, baseline: str, voice: Voice) -> tuple[str, str]:
    byte = f" at byte {difference.byte:,}" if difference.byte is not None and difference.field is not None else ""
    evidence = f"{voice.name(difference.path)} differs from {baseline}{byte}: {_what(difference.naming, voice)}."
    return evidence, _advice(verdict, difference)


def _what(naming: Naming, voice: Voice) -> str:
    change, subject = naming.change, naming.subject
    spell = spelled_out if change == Change.WHITESPACE else str
    before, after = voice.quote(spell(naming.before)), voice.quote(spell(naming.after))
    if subject == DROPPED_THINKING:
        return "this model drops earlier thinking blocks once a plain user message follows the tool results"
    if subject == "JSON keys":
        return "the same JSON has its keys in another order"
    if subject == "Unicode form":
        return "the same text is in another Unicode form"
    return {
        Change.VOLATILE_VALUE: f"{subject} went from {before} to {after}",
        Change.REORDERED: f"the {subject} are in another order, with {after} where {before} was",
        Change.WHITESPACE: f"only the {subject} changed, from {before} to {after}",
        Change.INSERTED: f"{after} was inserted",
        Change.REMOVED: f"{before} was removed",
        Change.WINDOW_SLID: f"the oldest history, from {before} on, was dropped",
        Change.EDITED: f"{before} became {after}",
    }[change]


def _advice(verdict: Verdict, difference: Difference) -> str:
    prompt, naming = verdict.reading.prompt, difference.naming
    assert prompt is not None
    section = Section.TOOLS if "tool" in naming.subject else prompt.section_of(difference.block)
    behind = "after the last breakpoint" if verdict.request.rules.has_breakpoints else "to the end of the prompt"
    if naming.subject == DROPPED_THINKING:
        return "Your code changed nothing; newer Claude models keep thinking blocks, and with them the cache."
    if naming.change == Change.VOLATILE_VALUE:
        return f"If this value varies between requests, move it {behind}."
    if naming.change == Change.REORDERED:
        return f"Send the {naming.subject} in a fixed order, for example sorted."
    if naming.change == Change.WINDOW_SLID:
        return "Every trim rewrites all that follows; if this happens often, trim rarely and in large steps."
    if naming.change == Change.WHITESPACE:
        return "Send the text byte for byte as it was first sent, without trimming or normalising it."
    if section == Section.TOOLS:
        return "Send the same tool definitions on every request, since they come first in the prefix."
    if section == Section.MESSAGES and verdict.continues:
        return "Send earlier messages exactly as they were first sent, and put anything new at the end."
    return f"Unless this was a one-off edit, put what stays the same first and move what varies {behind}."
