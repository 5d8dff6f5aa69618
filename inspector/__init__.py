"""Explains why an LLM prompt cache hit or missed. docs/reference/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

from inspector.basics.errors import InputError

if TYPE_CHECKING:
    from inspector.api.analysing import Result, analyse
    from inspector.api.mending import mend
    from inspector.comparing.comparison import Comparison
    from inspector.comparing.loading import compare
    from inspector.mending.log import Mending
else:
    _HOMES = {
        "analyse": "api.analysing",
        "Result": "api.analysing",
        "compare": "comparing.loading",
        "Comparison": "comparing.comparison",
        "mend": "api.mending",
        "Mending": "mending.log",
    }

    def __getattr__(name: str) -> object:
        """Imports on first use, so that --help and the recorder load none of the engine."""
        if name not in _HOMES:
            raise AttributeError(f"module 'inspector' has no attribute {name!r}")
        return getattr(import_module(f"inspector.{_HOMES[name]}"), name)


__all__ = ["Comparison", "InputError", "Mending", "Result", "analyse", "compare", "mend"]
