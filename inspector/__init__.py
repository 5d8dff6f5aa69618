"""Explains why an LLM prompt cache hit or missed. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

from inspector.errors import InputError

if TYPE_CHECKING:
    from inspector.api import Result, analyse
    from inspector.comparing.comparison import Comparison
    from inspector.comparing.loading import compare
else:
    _HOMES = {"analyse": "api", "Result": "api", "compare": "comparing.loading", "Comparison": "comparing.comparison"}

    def __getattr__(name: str) -> object:
        """Imports on first use, so that --help and the recorder load none of the engine."""
        if name not in _HOMES:
            raise AttributeError(f"module 'inspector' has no attribute {name!r}")
        return getattr(import_module(f"inspector.{_HOMES[name]}"), name)


__all__ = ["Comparison", "InputError", "Result", "analyse", "compare"]
