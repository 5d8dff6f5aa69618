"""Claude Code's raw-body folders: an index that names a request file and a response file for each call."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, Gap, Json, RecordError
from inspector.logs.formats import home_made
from inspector.logs.framing import Record, records
from inspector.logs.labels import beside
from inspector.logs.replies import read_reply
from inspector.logs.sources import Source, open_source
from inspector.logs.times import moment
from inspector.logs.values import string

_OWN_KEYS = ("timestamp", "request_file", "response_file", "model", "session_id")


def is_read_through_the_index(file: Path) -> bool:
    return file.name.endswith((".request.json", ".response.json")) and file.with_name("index.jsonl").exists()


def recognises(record: Json) -> bool:
    return string(record.get("request_file")).endswith(".json") and not home_made.holds_a_body(record)


def exchanges(record: Json, folder: Path | None) -> Iterator[Exchange]:
    if folder is None:
        raise RecordError("this index names other files; open its folder instead of piping it")
    if not is_request_body(body := _load(folder, record["request_file"])):
        raise RecordError("the request file that this line names is missing or cannot be read")
    # The request file's own time is the true start, but copying a folder changes it.
    end = moment(record.get("timestamp"))
    yield Exchange(
        body=body,
        reply=read_reply(_load(folder, record.get("response_file"))),
        start=end,
        session=string(record.get("session_id")),
        gaps=frozenset({Gap.START}),
        labels=beside(record, _OWN_KEYS, numbers=False),
    )


def _load(folder: Path, name: Any) -> Any:
    path = folder / Path(string(name)).name  # never outside the folder
    if not path.is_file():
        return None
    with open_source(Source(str(path), path, None)) as stream:
        return next((item.value for item in records(stream) if isinstance(item, Record)), None)
