"""What the Anthropic Python SDK prints under ANTHROPIC_LOG=debug: Python reprs, with no usage."""

import ast
import re
import warnings

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import Exchange, RecordError
from inspector.logs.formats.kinds import Found, LinesInOrder
from inspector.logs.sources import Source
from inspector.logs.times import moment_in
from inspector.logs.values import string, well_formed

_OPTIONS = "Request options: "
_OWN_LINE = re.compile(r"anthropic\._base_client|httpx2?\b|httpcore|HTTP (?:Request|Response):")
_SENT = re.compile(r"Sending HTTP Request: POST (\S+)")
_ANSWERED = re.compile(r'HTTP Response: POST \S+ "(\d{3})')
# Strings are matched first so that angle brackets inside them are left alone.
_STRING_OR_OBJECT = re.compile(r"""('[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+")|<[^<>]*>""")


def recognises(text: str) -> bool:
    return _OPTIONS in text or bool(_OWN_LINE.search(text[:200]))


class DebugLog:
    """Holds each request back until the lines after it have given its URL and status."""

    def __init__(self, source: Source) -> None:
        self._waiting: tuple[int, Exchange] | None = None

    def take(self, line: int, text: str) -> list[Found]:
        if _OPTIONS in text:
            done = self.finish()
            try:
                exchange = _exchange(text.partition(_OPTIONS)[2], moment_in(text[:80]))
            except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
                return [*done, (line, RecordError("the request options are cut short or cannot be read"))]
            self._waiting = (line, exchange) if exchange else None
            return done
        if self._waiting and (sent := _SENT.search(text)):
            self._waiting[1].url = sent[1]
        if self._waiting and (answered := _ANSWERED.search(text)):
            self._waiting[1].status = int(answered[1])
            return self.finish()
        return []

    def finish(self) -> list[Found]:
        waiting, self._waiting = self._waiting, None
        return [waiting] if waiting else []


def _exchange(options: str, start: float | None) -> Exchange | None:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(_STRING_OR_OBJECT.sub(lambda match: match[1] or "None", options), mode="eval")
    fields = well_formed(ast.literal_eval(_WithoutObjects().visit(tree)))
    body = (fields.get("json_data") or {}) | (fields.get("extra_json") or {})
    if not is_request_body(body):
        return None
    headers = fields.get("headers")
    return Exchange(body, url=string(fields.get("url")), start=start, headers=headers)


class _WithoutObjects(ast.NodeTransformer):
    """Turns the reprs of SDK objects into data: `TextBlock(text='a')` into a dict, a bare name into None."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        keys: list[ast.expr | None] = [ast.Constant(keyword.arg) for keyword in node.keywords]
        return ast.Dict(keys, [self.visit(keyword.value) for keyword in node.keywords])

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(None)


FORMAT = (LinesInOrder(recognises, DebugLog),)
