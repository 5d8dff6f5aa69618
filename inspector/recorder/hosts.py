"""The hosts whose connections the proxy opens."""

import tomllib
from collections.abc import Iterable
from fnmatch import fnmatchcase

from inspector.rules.book import TABLE


class ModelHosts:
    """Those of the rules table, and those that the user names."""

    def __init__(self, named: Iterable[str] = ()) -> None:
        self._globs = [*tomllib.loads(TABLE.read_text(encoding="utf-8"))["hosts"], *named]

    def add(self, host: str) -> None:
        self._globs.append(host)

    def __contains__(self, host: str) -> bool:
        return any(fnmatchcase(host.lower(), glob) for glob in self._globs)
