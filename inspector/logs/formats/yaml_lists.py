"""Reads a list in a YAML file one item at a time, so that damage costs only what follows it. Slow to import."""

from collections.abc import Container, Iterator
from typing import Any

import yaml

from inspector.logs.exchange import SHAPE_ERRORS, RecordError

_MOST_GROWTH = 100  # an alias can repeat aliases, and so make a small file stand for a huge value


def items_under(keys: Container[str], content: bytes) -> Iterator[tuple[int, Any]]:
    """Each item with its line, and at last a RecordError if the rest cannot be read."""
    line = 1
    try:
        loader: Any = _Loader(content)
        while not loader.check_event(yaml.StreamEndEvent):
            if not loader.check_event(yaml.ScalarEvent):
                loader.get_event()
            elif loader.get_event().value in keys and loader.check_event(yaml.SequenceStartEvent):
                loader.get_event()
                while not loader.check_event(yaml.SequenceEndEvent):
                    line = loader.peek_event().start_mark.line + 1
                    yield line, loader.construct_document(loader.compose_node(None, None))
    except (yaml.YAMLError, *SHAPE_ERRORS):
        yield line, RecordError("the YAML is cut short, damaged or too intricate from here on")


class _Loader(yaml.SafeLoader):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._room = len(content) * _MOST_GROWTH
        self._sizes: dict[str, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self._room  # type: ignore[no-untyped-call]
        is_alias = isinstance(event, yaml.AliasEvent)
        self._room -= self._sizes[event.anchor] if is_alias else 1 + len(getattr(event, "value", ""))
        if self._room < 0:
            raise yaml.YAMLError
        node = super().compose_node(parent, index)
        if event.anchor:
            self._sizes[event.anchor] = before - self._room
        return node


def _untagged(loader: _Loader, node: yaml.Node) -> Any:
    """Recorders tag values with their language's types. No such type is ever built."""
    return node.value if isinstance(node, yaml.ScalarNode) else None


def _binary(loader: Any, node: Any) -> Any:
    return loader.construct_yaml_binary(node)


_Loader.add_constructor("!binary", _binary)
_Loader.add_multi_constructor("", lambda loader, tag, node: _untagged(loader, node))
