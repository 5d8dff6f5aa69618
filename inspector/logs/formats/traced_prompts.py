"""Makes a request body of what a tracing library logged as a call's input."""

from typing import Any

from inspector.logs.endpoints import is_request_body
from inspector.logs.exchange import NO_GAPS, Gap, Json
from inspector.logs.values import dumps, first_of, mapping, string, unwrap

_MARKERS = (b'"cache_control":', b'"cachePoint":', b'"prompt_cache_breakpoint":')
_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}  # LangChain's
_OF_A_MESSAGE = ("content", "tool_calls", "tool_call_id", "name")
# A framework's own notes, which move from message to message.
_NEVER_SENT = ("providerOptions", "providerMetadata", "experimental_providerMetadata", "additional_kwargs")
_BESIDE_THE_MESSAGES = ("system", "instructions", "previous_response_id", "thread", "cache_control", "tool_choice")


def traced_prompt(logged: Any, options: Json) -> tuple[Json | None, frozenset[Gap]]:
    """`options` are the arguments that the library logged apart. A lone text is seldom the whole prompt."""
    given = unwrap(logged)
    body = {key: unwrap(options[key]) for key in (*_BESIDE_THE_MESSAGES, "tools") if options.get(key)}
    if isinstance(given, list):
        given = {"messages": given[0] if len(given) == 1 and isinstance(given[0], list) else given}
    if not isinstance(given, dict):
        return None, NO_GAPS
    body |= mapping(given.get("config")) | {key: value for key, value in given.items() if key != "config"}
    listed = unwrap(first_of(body, ("messages", "prompt", "input")))
    if isinstance(listed, list):
        if not listed or not all(isinstance(item, dict) for item in listed):
            return None, NO_GAPS
        body = {key: value for key, value in body.items() if key not in ("messages", "prompt", "input")}
        body |= _conversation(list(map(_message, listed)), body)
        if not any("role" in item or "type" in item for item in listed):
            return None, NO_GAPS
    elif not is_request_body(body):
        return None, NO_GAPS
    tools = body.pop("tools", None)
    if isinstance(tools, list) and tools and all(map(mapping, tools)):
        body["tools"] = list(map(mapping, tools))
    return body, gaps_of(body)


def gaps_of(body: Json) -> frozenset[Gap]:
    """For a body that a library rebuilt: what it lacks may still have been sent."""
    text = dumps(body)
    gaps = NO_GAPS if any(marker in text for marker in _MARKERS) else frozenset({Gap.MARKERS})
    return gaps if body.get("tools") else gaps | {Gap.TOOLS}


def _conversation(messages: list[Json], options: Json) -> Json:
    found: Json = {}
    # Some libraries put the tools or the system prompt behind the messages.
    if tools := [message["content"] for message in messages if _is_a_tool(message)]:
        found["tools"], messages = tools, [message for message in messages if not _is_a_tool(message)]
    roles = [message.get("role") for message in messages]
    if roles[-1:] == ["system"] and roles.count("system") == 1:
        messages = [messages[-1], *messages[:-1]]
    if "system" in roles and "system" in options:
        found["system"] = None
    if any("parts" in message for message in messages):
        return found | {"contents": messages}
    is_responses = None in roles or "instructions" in options or "previous_response_id" in options
    return found | {"input" if is_responses else "messages": messages}


def _is_a_tool(message: Json) -> bool:
    content = message.get("content")
    return (
        message.get("role") == "tool"
        and isinstance(content, dict)
        and not content.keys().isdisjoint(("function", "input_schema", "parameters"))
    )


def _message(message: Json) -> Json:
    if "lc" in message and isinstance(message.get("id"), list):  # a serialised LangChain class
        kind = string(message["id"][-1]).removesuffix("Chunk").removesuffix("Message").lower()
        message = mapping(message.get("kwargs")) | {"type": kind}
    if "role" not in message and (role := _ROLES.get(string(message.get("type")))):
        message = {"role": role} | {key: message[key] for key in _OF_A_MESSAGE if message.get(key)}
    if isinstance(content := message.get("content"), list):
        message = message | {"content": [_sent(part) if isinstance(part, dict) else part for part in content]}
    elif content and not isinstance(content, str) and not _is_a_tool(message):  # the library parsed a text
        message = message | {"content": dumps(content).decode()}
    return _sent(message)


def _sent(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if key not in _NEVER_SENT}
