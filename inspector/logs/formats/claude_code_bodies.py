"""Claude Code's raw-body folders: an index that names a request file and a response file for each call."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Gap, Json, RecordError
from inspector.logs.formats import home_made
from inspector.logs.formats.kinds import Found, RecordsInOrder
from inspector.logs.framing import Record, records
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source
from inspector.logs.streams import open_source
from inspector.logs.times import moment
from inspector.logs.values import string

_INDEX = "index.jsonl"
_OWN_KEYS = ("timestamp", "request_file", "response_file", "model", "session_id")


def _is_read_through_the_index(source: Source) -> bool:
    return source.name.endswith((".request.json", ".response.json")) and source.beside(_INDEX) is not None


def recognises(record: Json) -> bool:
    return string(record.get("request_file")).endswith(".json") and not home_made.holds_a_body(record)


class Index:
    def __init__(self, source: Source) -> None:
        self._source, self._named, self._line = source, set[str](), 0

    def take(self, line: int, record: Json) -> Iterator[Found]:
        source, self._line = self._source, line
        if not recognises(record):
            return
        if not (source.path or source.member):
            raise RecordError("this index names other files; open its folder instead of piping it")
        self._named.add(Path(string(record["request_file"])).name)
        if not is_request_body(body := _load(source, record["request_file"])):
            raise RecordError("the request file that this line names is missing or cannot be read")
        # The request file's own time is the true start, but copying a folder changes it.
        call = Exchange(
            body=body,
            reply=read_reply(_load(source, record.get("response_file"))),
            start=moment(record.get("timestamp")),
            session=string(record.get("session_id")),
            gaps=frozenset({Gap.START}),
            labels=beside(record, _OWN_KEYS, numbers=False),
        )
        yield line, call

    def finish(self) -> Iterator[Found]:
        if not self._source.name.endswith(_INDEX):
            return
        for name in self._source.neighbours():
            if name.endswith(".request.json") and name not in self._named:
                yield self._line, RecordError("a request file is not in the index, so its call failed or was stopped")


def _load(index: Source, name: Any) -> Any:
    if (file := index.beside(Path(string(name)).name)) is None:
        return None
    with open_source(file) as stream:
        return next((item.value for item in records(stream) if isinstance(item, Record)), None)


FORMAT = (RecordsInOrder(recognises, Index, _is_read_through_the_index),)
