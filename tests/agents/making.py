"""Synthetic transcripts of each coding agent."""

import json
import sqlite3
import sys
from contextlib import closing
from itertools import count

from samples.providers import at
from tests.making import SONNET

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_NAMES = count()
EPOCH_MS = 1_790_000_000_000


class ClaudeCode:
    """Each line is the child of the one before."""

    def __init__(self, session="s", **shared):
        self.lines, self.now, self.held, self.name = [], 0, 0, next(_NAMES)
        self.shared = {"sessionId": session, "cwd": "/work/shop", "version": "2.1.1"} | shared

    def line(self, kind, after=1, **more):
        self.now += after
        parent = next((line["uuid"] for line in reversed(self.lines) if "uuid" in line), None)
        own = {"type": kind, "uuid": f"{self.name}-{len(self.lines)}", "parentUuid": parent, "timestamp": at(self.now)}
        self.lines.append(own | self.shared | more)
        return self

    def says(self, content="Go on.", **more):
        return self.line("user", message={"role": "user", "content": content}, **more)

    def tool_result(self, **more):
        return self.says([{"type": "tool_result", "tool_use_id": "t", "content": "Done."}], **more)

    def reply(self, read=None, grows=2000, model=SONNET, tool=None, reason=None, hour=False, speed="standard", **more):
        """By default it reads all that the last call left."""
        read = self.held if read is None else read
        self.held += grows
        write = self.held - read
        usage = {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
        usage |= {"cache_creation": {f"ephemeral_{'1h' if hour else '5m'}_input_tokens": write}, "speed": speed}
        message = {"id": f"msg_{self.name}_{len(self.lines)}", "role": "assistant", "model": model, "usage": usage}
        message |= {"diagnostics": {"cache_miss_reason": {"type": reason}}} if reason else {}
        for block in [{"type": "text", "text": "Fine."}, *[{"type": "tool_use", "id": "t", "name": tool}] * bool(tool)]:
            self.line("assistant", message=message | {"content": [block]}, **more)
        return self

    def warmed_up(self, **more):
        return self.says(permissionMode="default").reply(grows=20_000, **more).tool_result().reply(**more)


def codex_line(seconds, kind, **payload):
    return {"timestamp": at(seconds), "type": kind, "payload": payload}


def codex(sizes, model="gpt-5.5", session="c", **meta):
    """`sizes` holds an input and a read for each call, or a line to put between two."""
    lines = [
        codex_line(0, "session_meta", id=session, cwd="/work/shop", **meta),
        codex_line(0, "turn_context", model=model),
    ]
    total = 0
    for number, size in enumerate(sizes, 1):
        if isinstance(size, dict):
            lines.append(size | {"timestamp": at(10 * number)})
            continue
        total += size[0]
        last = {"input_tokens": size[0], "cached_input_tokens": size[1]}
        info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last}
        lines += [codex_line(10 * number, "event_msg", type="token_count", info=one) for one in (info, info, None)]
    return lines


def gemini(sizes):
    messages = [
        {"id": f"m{n}", "type": "gemini", "timestamp": at(10 * n), "model": "gemini-2.5-pro"}
        | {"tokens": {"input": total, "cached": read}}
        for n, (total, read) in enumerate(sizes)
    ]
    return {"sessionId": "g", "projectHash": "0" * 64}, messages


def qwen(sizes):
    lines = []
    for n, (total, read) in enumerate(sizes):
        shared = {"sessionId": "q", "parentUuid": None, "timestamp": at(10 * n)}
        event = {"event.name": "qwen-code.api_response", "input_token_count": total, "duration_ms": 4000}
        counts = {"promptTokenCount": total, "cachedContentTokenCount": read}
        lines.append(shared | {"type": "system", "subtype": "ui_telemetry", "systemPayload": {"uiEvent": event}})
        lines.append(shared | {"type": "assistant", "uuid": str(n), "model": "qwen3-coder", "usageMetadata": counts})
    return lines


def pi(sizes):
    lines = [{"type": "session", "id": "p", "cwd": "/work/shop"}]
    for n, (total, read) in enumerate(sizes):
        usage = {"input": 3 * bool(total), "cacheRead": read, "cacheWrite": max(total - read - 3, 0)}
        message = {"role": "assistant", "model": SONNET, "usage": usage, "timestamp": EPOCH_MS + 10_000 * n}
        lines.append({"type": "message", "id": str(n), "parentId": str(n - 1), "message": message})
    return lines


def cline(sizes):
    return [
        {"ts": EPOCH_MS + 10_000 * n, "type": "say", "say": "api_req_started"}
        | {"modelInfo": {"providerId": "anthropic", "modelId": SONNET, "mode": "act"}}
        | {"text": json.dumps({"tokensIn": 3, "cacheReads": read, "cacheWrites": total - read - 3})}
        for n, (total, read) in enumerate(sizes)
    ]


def amp(sizes):
    usages = [
        {"model": SONNET, "totalInputTokens": total, "cacheReadInputTokens": read, "timestamp": at(10 * n)}
        | {"cacheCreationInputTokens": total - read - 3}
        for n, (total, read) in enumerate(sizes)
    ]
    messages = [{"role": "assistant", "content": [], "usage": usage} for usage in usages]
    return {"v": 1, "id": "T-1", "messages": messages, "~debug": {"lastInferenceUsage": usages[-1]}}


def opencode(sizes, session="ses_1", start=0, **info):
    messages = []
    for n, (total, read) in enumerate(sizes):
        tokens = {"input": 3, "cache": {"read": read, "write": total - read - 3}}
        own = {"id": f"{session}_{n}", "role": "assistant", "agent": "build", "modelID": SONNET, "tokens": tokens}
        own["time"] = {"created": EPOCH_MS + 10_000 * (start + n)}
        messages.append({"info": own, "parts": [{"type": "step-finish", "tokens": tokens}]})
    return {"info": {"id": session, "directory": "/work/shop"} | info, "messages": messages}


def opencode_database(path, *exports):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE session (id, parent_id, directory, version, time_created);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, session_id, data);
        """)
        for export in exports:
            session = export["info"]
            row = session["id"], session.get("parentID"), session["directory"], "1.0", 0
            database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?)", row)
            for message in export["messages"]:
                info = message["info"]
                row = info["id"], session["id"], info["time"]["created"], json.dumps(info)
                database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                for n, part in enumerate(message["parts"]):
                    database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", (n, *row[:2], json.dumps(part)))
    return path


def opencode_2(sizes, **info):
    """With the ids of `opencode`."""
    messages = [{"id": "asked", "type": "user", "text": "Count the stock", "time": {"created": EPOCH_MS}}]
    for message in opencode(sizes)["messages"]:
        own = {key: message["info"][key] for key in ("id", "agent", "tokens", "time")}
        messages += [own | {"type": "assistant", "model": {"id": SONNET}}, {"id": f"{own['id']}i", "type": "idle"}]
    return {"info": {"id": "ses_1", "location": {"directory": "/work/shop"}} | info, "messages": messages}


def add_opencode_2(path, export):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE session_v2 (id, parent_id, directory, title, time_created);
            CREATE TABLE session_message (id, session_id, type, seq, data);
            INSERT INTO session_v2 VALUES ('ses_1', NULL, '/work/shop', 'Stock', 0);
        """)
        for seq, message in enumerate(export["messages"]):
            row = message.pop("id"), message.pop("type"), seq, json.dumps(message)
            database.execute("INSERT INTO session_message VALUES (?, 'ses_1', ?, ?, ?)", row)
    return path


def cline_session(sizes, agent="lead", start=0):
    messages = [{"role": "user", "content": [{"text": '<user_input mode="act">Count the stock</user_input>'}]}]
    for n, (total, read) in enumerate(sizes, start):
        metrics = {"inputTokens": total, "cacheReadTokens": read, "cacheWriteTokens": total - read - 3}
        messages.append(
            {"role": "assistant", "ts": EPOCH_MS + 10_000 * n, "modelInfo": {"id": SONNET}, "metrics": metrics}
        )
    return {"version": 1, "agent": agent, "sessionId": "c", "messages": messages}


def openclaw(sizes):
    """Only its last entries tell it from pi."""
    lines = pi(sizes)
    echo = {"type": "message", "message": lines[-1]["message"] | {"api": "cli", "timestamp": 1}}
    return [*lines, echo, {"type": "custom", "customType": "openclaw.cache-ttl"}]


def openclaw_database(path, entries):
    """Every other entry is packed."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, created_at, event_json, event_zstd)")
        for seq, text in enumerate(map(json.dumps, entries)):
            forms = (None, zstd.compress(text.encode())) if seq % 2 else (text, None)
            database.execute("INSERT INTO transcript_events VALUES ('p', ?, 0, ?, ?)", (seq, *forms))
    return path
