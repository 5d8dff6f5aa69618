"""The fields beside the prompt that the plan sets."""

from collections.abc import Collection, Iterator

from inspector.caches.scheme import Call
from inspector.logs.exchange import Json
from inspector.logs.values import dumps
from inspector.tui.diff.model import Cell, Row, RowKind


def field_rows(sent: Call, mended: Call, shown: Collection[str]) -> Iterator[Row]:
    """Without the paths in `shown`. A call does not keep the values that the log has for the others."""
    before = sent.scheme.spelled(sent, sent)[1]
    fields: Json = mended.scheme.spelled(mended, sent)[1] | {one.path: one.value for one in mended.assignments}
    fields = {
        path: value for path, value in fields.items() if path not in shown and (path, value) not in before.items()
    }
    for path, value in fields.items():
        if value is not None:
            yield _row(path, value if isinstance(value, str) else dumps(value).decode())
    if dropped := [path for path, value in fields.items() if value is None]:
        yield _row("left out", ", ".join(dropped))


def _row(name: str, value: str) -> Row:
    text = f"{name}: {value}"
    return Row(RowKind.CHANGED, left=None, right=Cell(text, spans=((len(name) + 2, len(text)),)))
