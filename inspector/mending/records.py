"""A mended call as a record of the native format."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from yarl import URL

from inspector.analysis.loading import Loader
from inspector.basics.errors import InputError
from inspector.caches.scheme import Assignment
from inspector.diagnosis.diagnose import Diagnosis
from inspector.logs.credentials import is_credential
from inspector.logs.exchange import Exchange, Json
from inspector.logs.formats.native import MENDED
from inspector.logs.paths import steps_of, value_at, with_value
from inspector.logs.scrubbing import Scrubber
from inspector.logs.times import written
from inspector.logs.values import dumps, header_map
from inspector.mending.bodies import mended_body
from inspector.mending.originals import Originals
from inspector.mending.traffic import Mended
from inspector.prompts.circumstances import HEADER, QUERY
from inspector.prompts.model import Request

# The fields of a record that go with a setting which is not in the body, or not only there.
_OUTSIDE = {
    "account": ("account",),
    "url": ("url", "request.model"),
    "url_path": ("url",),
    "model": ("url", "request.model", "request.modelId"),
    "tier": ("request.service_tier",),
}


def mended_lines(loader: Loader, diagnosis: Diagnosis, traffic: Sequence[Mended]) -> Iterator[bytes]:
    """The lines of the mended log: one for each call whose body the log holds."""
    continued = {one.call.request.continues.id for one in traffic if one.call.request.continues}
    with closing(Originals(diagnosis.store)) as originals:
        scrubber = Scrubber()
        for request, exchange in loader.read_again([verdict.request for verdict in diagnosis.timeline]):
            originals.keep(request.number, _as_logged(request, exchange, scrubber), request.prompt)
        for sent, call, is_added in traffic:
            if (request := call.request).prompt is None:
                continue
            if request.number not in originals:
                raise InputError(f"{request.file}: the log changed while it was being read; mend a copy of it")
            record = originals.record(request.number)
            record["request"] = mended_body(diagnosis.store, originals, record, sent, call)
            for assignment in call.assignments:
                record = _assigned(record, assignment, originals)
            fields: Json = {
                MENDED: True,
                "number": None if is_added else request.number,
                "timestamp": written(request.start),
                "first_byte_at": written(request.first_byte),
                "ended_at": written(request.end),
                **record,
                "status": request.status if request.failed else None,
                "response": _receipt(request) if request.reply.id in continued or request.stores_for else None,
            }
            yield dumps({name: value for name, value in fields.items() if value}) + b"\n"


def _as_logged(request: Request, exchange: Exchange, scrubber: Scrubber) -> Json:
    headers = header_map(exchange.headers).items()
    scrubber.forget_the_oldest()
    scrubber.note_headers(headers)
    url = URL(exchange.url)
    address, body = scrubber.url(url) if url.absolute else url.path, scrubber.request(exchange.body or {})
    if not (request.endpoint.model or body.get("model") or body.get("modelId")):
        body = {"model": request.rules.logged_model} | body
    is_a_key = is_credential("account", request.account) or scrubber.text(request.account) != request.account
    return {
        "url": scrubber.text(address),
        "account": f"account {request.labels['account']}" if is_a_key else request.account,
        "session": scrubber.text(exchange.session),
        "labels": scrubber.request(exchange.labels or {}),
        "request_headers": scrubber.headers(headers),
        "request": body,
    }


def _assigned(record: Json, assignment: Assignment, originals: Originals) -> Json:
    path, value, like = assignment.path, assignment.value, assignment.like
    if path.startswith(QUERY):  # it may hold a key, so no query is written
        return record
    if path == "provider" and like:
        value, like = {"order": [value], "allow_fallbacks": False}, 0
    header = f"request_headers[{dumps(path.removeprefix(HEADER)).decode()}]"
    places = (header,) if path.startswith(HEADER) else _OUTSIDE.get(path, ()) if like or path == "url" else ()
    donor = originals.record(like) if like in originals else None
    for steps in map(steps_of, places[: None if donor else 1] or (f"request.{path}",)):
        record = with_value(record, steps, value_at(donor, steps) if donor else value)
    return record


def _receipt(request: Request) -> dict[str, Any]:
    """The id by which later requests name what this one left with the provider."""
    return {"name" if request.stores_for else "id": request.reply.id}
