"""A tool as OpenAI's models see it: a type in TypeScript."""

from typing import Any

from inspector.logs.exchange import Json
from inspector.logs.values import dumps, mapping, string

AROUND_THE_TOOLS = 10  # tokens
BEFORE_A_MESSAGE = 3


def declaration(tool: Json) -> str:
    function = mapping(tool.get("function")) or tool
    parameters = mapping(function.get("parameters"))
    argument = f"_: {_type(parameters)}" if parameters.get("properties") else ""
    return f"{_comment(function)}type {function.get('name')} = ({argument}) => any;\n\n"


def _comment(holder: Json) -> str:
    return "".join(f"// {line}\n" for line in string(holder.get("description")).strip().splitlines())


def _type(value: Any) -> str:
    schema = mapping(value)
    kind = schema.get("type")
    if isinstance(choices := schema.get("enum"), list):
        return " | ".join(dumps(choice).decode() for choice in choices)
    if isinstance(options := schema.get("anyOf") or schema.get("oneOf"), list):
        return " | ".join(map(_type, options))
    if isinstance(kind, list):
        return " | ".join(_type(schema | {"type": one}) for one in kind)
    if kind == "array":
        return f"{_type(schema.get('items'))}[]"
    if properties := mapping(schema.get("properties")):
        required = schema.get("required") or ()
        return "{\n" + "".join(_member(name, mapping(one), name in required) for name, one in properties.items()) + "}"
    return "number" if kind == "integer" else string(kind) or "any"


def _member(name: str, schema: Json, is_required: bool) -> str:
    default = "" if schema.get("default") is None else f" // default: {schema['default']}"
    return f"{_comment(schema)}{name}{'' if is_required else '?'}: {_type(schema)},{default}\n"
