"""Reads and checks a user's rules file."""

import dataclasses
import tomllib
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, ValidationError, create_model, model_validator

from inspector.basics.errors import InputError
from inspector.rules.model import Rules

_MOST = 10**9
_NOT_SET_BY_ROWS = ("model", "logged_model", "provider", "known", "watched")

Amount = Annotated[float, Field(ge=0, le=_MOST)]
Factor = Annotated[float, Field(ge=0.01, le=100)]
Count = Annotated[int, Field(ge=0, le=_MOST)]
Positive = Annotated[int, Field(ge=1, le=_MOST)]


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class _Ttl(_Table):
    name: str
    seconds: Annotated[float, Field(ge=1)] = float("inf")
    published: bool = True
    at_most: Annotated[float, Field(ge=1)] = float("inf")
    write_rate: Factor = 1
    only_on: str = ""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.at_most < self.seconds:
            raise ValueError("at_most must not be under seconds")
        return self


class _Price(_Table):
    input: Amount
    read: Amount | None = None
    write: Amount | None = None
    long_write: Amount | None = None


def read_own_rules(path: Path, providers: Collection[str], built_in: list[dict[str, Any]]) -> dict[str, Any]:
    """`providers` and the `built_in` rows define the names that it can refer to."""
    try:
        own = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        checked = _file_model(providers).model_validate(own).model_dump(exclude_unset=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(step + 1) if isinstance(step, int) else step for step in first["loc"])
        problem = "no such field" if first["type"] == "extra_forbidden" else first["msg"]
        raise InputError(f"{path}: {place}: {problem[0].lower()}{problem[1:]}") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
    rows = checked.get("rule", [])
    for row in rows:
        for field in ("chat_template", "tokenizer"):  # a file lies beside the rules; a name on the hub does not
            if row.get(field) and (field == "chat_template" or (path.parent / row[field]).exists()):
                row[field] = str(path.parent / row[field])
    names = {
        "marker_model": {name for row in built_in + rows for name in row.get("models", ())},
        "default_ttl": {ttl["name"] for row in built_in + rows for ttl in row.get("ttls", ())},
    }
    for number, row in enumerate(rows, 1):
        for field, known in names.items():
            if row.get(field) and row[field] not in known:
                raise InputError(f"{path}: rule {number} {field}: no row has that name")
    return checked


def _file_model(providers: Collection[str]) -> type[BaseModel]:
    provider: Any = Literal[*sorted(providers)]
    plain: dict[Any, Any] = {int: Count, float: Amount, float | None: Amount}
    types: dict[str, Any] = {
        field.name: plain.get(field.type, field.type)
        for field in dataclasses.fields(Rules)
        if field.name not in _NOT_SET_BY_ROWS
    }
    types |= {
        "models": list[str],
        "providers": list[provider],
        "family": bool,
        "urls": list[str],
        "source": str,
        "most_breakpoints": Positive,
        "regional_rate": Factor,
        "tier_rates": dict[str, Factor],
        "step": Positive,
        "lookback": Positive,
        "token_scale": Factor,
        "json_scale": Factor,
        "read_rate": Annotated[float, Field(ge=0, le=1)],
        "ttls": Annotated[list[_Ttl], Field(min_length=1)],
        "price": _Price,
        "price_held_at": Annotated[date, Field(strict=False), PlainSerializer(date.isoformat)],
    }
    fields: dict[str, Any] = {name: (kind, None) for name, kind in types.items()}
    row: Any = create_model("Row", __base__=_Table, **fields)
    return create_model(
        "File", __base__=_Table, rule=(list[row], []), aliases=(dict[str, str], {}), hosts=(dict[str, provider], {})
    )
