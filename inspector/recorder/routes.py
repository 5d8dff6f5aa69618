"""Where each request goes. Only the path and the query come from the client, so no request can choose its host."""

from collections.abc import Mapping
from typing import NamedTuple

from yarl import URL

PREFIX = "/to/"  # no upstream's own paths begin like this
_NAMING_HEADERS = ("Location", "X-Goog-Upload-URL")


class Route(NamedTuple):
    upstream: URL
    version: str = ""  # a first step that some clients leave to the base URL


class Routes:
    def __init__(self, by_name: Mapping[str, Route], fallback: URL | None) -> None:
        self._by_name, self._fallback = by_name, fallback
        self._named_by_replies: dict[str, URL] = {}

    def targets(self, asked: URL) -> list[URL]:
        """A second one is tried if the first gives 404. Empty for a path that is not forwarded."""
        path = asked.raw_path
        name, slash, rest = path.removeprefix(PREFIX).partition("/")
        if path.startswith(PREFIX) and (route := self._by_name.get(name)):
            upstream = route.upstream
            lacks_version = (
                route.version and upstream.raw_path == "/" and rest.startswith(("messages", "models", "files"))
            )
            paths = [f"/{route.version}/{rest}", slash + rest] if lacks_version else [slash + rest]
            return [_joined(upstream, one, asked) for one in paths]
        base = self._named_by_replies.get(path, self._fallback)
        return [_joined(base, path, asked)] if base else []

    def note_reply(self, target: URL, headers: Mapping[str, str]) -> None:
        """A client joins a path that a reply names to its base URL's host, which leaves out the route's name."""
        for header in _NAMING_HEADERS:
            if header in headers and (header != "Location" or headers[header].startswith("/")):
                path = URL(headers[header], encoded=True).raw_path
                self._named_by_replies[path] = target.with_path("/")


def _joined(upstream: URL, path: str, asked: URL) -> URL:
    return URL.build(
        scheme=upstream.scheme,
        authority=upstream.raw_authority,
        path=upstream.raw_path.rstrip("/") + path,
        query_string="&".join(filter(None, [upstream.raw_query_string, asked.raw_query_string])),
        encoded=True,
    )
