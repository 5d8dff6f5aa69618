"""The frameworks that are known, one for each file in frameworks/. docs/development.md describes the fields."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).with_name("frameworks")
FRAMEWORK_NAMES = sorted(file.stem for file in _FOLDER.glob("*.toml"))


@dataclass(frozen=True)
class RecipeText:
    apis: Sequence[str]
    need: str
    text: str


@dataclass(frozen=True, eq=False)
class Framework:
    name: str
    title: str
    language: str
    run_on: Mapping[str, str]  # the version of each package
    recipes: Sequence[RecipeText]
    user_agents: Sequence[str] = ()
    field_openings: Mapping[str, str] = field(default_factory=dict)
    system_openings: Sequence[str] = ()
    carries_others: bool = False  # other frameworks call through it, so a sign of theirs outranks its own


@cache
def frameworks() -> dict[str, Framework]:
    return {name: _read(name) for name in FRAMEWORK_NAMES}


def _read(name: str) -> Framework:
    fields = tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    recipes = [RecipeText(**row) for row in fields.pop("recipe")]
    return Framework(name=name, recipes=recipes, **fields)
