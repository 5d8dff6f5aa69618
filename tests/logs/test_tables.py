"""The synthetic conversation of captures.py as a table gives what it gives as JSON lines."""

import csv
import gzip
import io
import json
import sys
from datetime import datetime

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.basics.errors import InputError
from inspector.logs.framing import Record
from inspector.logs.tables.delimited import head_in, rows_in
from samples.providers import at
from tests import captures
from tests.logs.test_sources import EXPECTED
from tests.making import SONNET, jsonl, report, verdicts

NAMES = ["created_at", "request", "response"]


def rows():
    return [[at(t), json.dumps(body, indent=1), json.dumps(reply)] for t, body, reply in captures.exchanges()]


def table(rows, encoding="utf-8", **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def parquet(records):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file)
    return file.getvalue()


def by_column():
    head = ["Start Time", "Model", "System", "Messages", "usage.input_tokens"]
    head += ["usage.cache_read_input_tokens", "usage.cache_creation_input_tokens"]
    cells = [
        [at(t), SONNET, json.dumps(body["system"]), json.dumps(body["messages"]), *reply["usage"].values()]
        for t, body, reply in captures.exchanges()
    ]
    return table([head, *cells])


TABLES = {
    "plain": lambda: table([NAMES, *rows()]),
    "Excel in Europe": lambda: table([NAMES, *rows()], "utf-8-sig", delimiter=";"),
    "Excel's Unicode text": lambda: table([NAMES, *rows()], "utf-16", delimiter="\t"),
    "under a title": lambda: b"sep=;\nExported calls\n\n" + table([NAMES, [], *rows(), ["", "", ""]], delimiter=";"),
    "a warehouse's names": lambda: table([["CREATED_AT", "REQUEST_BODY", "RESPONSE_BODY"], *rows()]),
    "with spaces": lambda: table([NAMES, *rows(), ["  "]]).replace(b'Z,"', b'Z , "'),
    "joined": lambda: table([NAMES, *rows()[:1]], "utf-8-sig") + table([NAMES, *rows()[1:]], "utf-8-sig"),
    "packed": lambda: gzip.compress(table([NAMES, *rows()])),
    "a column for each field": by_column,
    "Parquet of text": lambda: parquet([dict(zip(NAMES, row, strict=True)) for row in rows()]),
    "Parquet of objects": lambda: parquet(
        [
            {"created_at": datetime.fromisoformat(at(t)), "request": body, "response": reply}
            for t, body, reply in captures.exchanges()
        ]
    ),
}


def gist(log):
    return [(one["start"], one["billed"], one["outcome"], one["causes"]) for one in report(log)["requests"]]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_what_json_lines_give(name):
    assert gist(TABLES[name]()) == gist(jsonl(captures.native()))
    assert (verdicts(TABLES[name]()), report(TABLES[name]())["unreadable"]) == (EXPECTED, [])


def test_a_table_of_a_known_tool_is_read_as_that_tool():
    records = [record | {"cache_hit": False} for record in captures.litellm()]
    records.append(records[0] | {"cache_hit": True, "startTime": 1, "response": {}})
    cells = [[value if isinstance(value, str) else json.dumps(value) for value in one.values()] for one in records]
    assert verdicts(table([list(records[0]), *cells])) == EXPECTED


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda row: [row[0], ('{"messages": ["' + "x" * 40_000)[:32_767], row[2]], "Excel's limit"),
        (lambda row: [row[0], row[1], row[2][:-9]], "cut short"),
        (lambda row: [row[0], repr(json.loads(row[1])), row[2]], "Python dict"),
        (lambda row: row[:2], "2 cells"),
        (lambda row: [*row, "more"], "4 cells"),
    ],
)
def test_a_damaged_row_is_listed_at_its_line_and_costs_no_other(damage, reason):
    first, second, third = rows()
    result = report(table([NAMES, first, damage(second), third]))
    ((line, given),) = [(item["line"], item["reason"]) for item in result["unreadable"]]
    assert (len(result["requests"]), line, reason in given) == (2, first[1].count("\n") + 3, True)


def test_a_table_in_a_code_page_says_how_to_save_it():
    log = table(
        [NAMES, [at(0), '{"model": "gpt-4o", "messages": [{"role": "user", "content": "café"}]}', ""]], "cp1252"
    )
    with pytest.raises(InputError, match="CSV UTF-8"):
        report(log)


@pytest.mark.parametrize("count", ["12345", "12345.0", "12,345", "12.345", "12\N{NO-BREAK SPACE}345"])
def test_a_count_is_read_as_a_spreadsheet_shows_it(count):
    log = table([["Model", "Prompt Tokens", "Cached Tokens"], ["gpt-4o", count, "1024"]])
    assert [(one["billed"]["input"], one["billed"]["read"]) for one in report(log)["requests"]] == [(12_345, 1024)]


def test_a_rounded_count_is_refused():
    with pytest.raises(InputError, match="not a plain number"):
        report(table([["model", "prompt_tokens"], ["gpt-4o", "1.2E+04"]]))


def test_a_program_that_prints_a_comma_first_writes_no_table():
    assert verdicts(b"Loading model, please wait\nDone, thanks\n" + jsonl(captures.native())) == EXPECTED


def test_parquet_that_is_cut_or_lacks_its_library_says_so(monkeypatch):
    log = TABLES["Parquet of text"]()
    with pytest.raises(InputError, match="cut short"):
        report(log[:-20])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="extra `parquet`"):
        report(log)


texts = st.text(st.sampled_from('a ,;\t|"\\\r\n{é'), max_size=8)


@given(st.lists(st.dictionaries(texts, texts), min_size=1, max_size=4), st.sampled_from(",;\t|"), st.booleans())
def test_json_comes_out_of_a_cell_as_it_went_in(values, delimiter, is_indented):
    cells = [["n", json.dumps(value, indent=1 if is_indented else None, ensure_ascii=False)] for value in values]
    log = table([["id", "request"], *cells], delimiter=delimiter)
    found = list(rows_in(io.BufferedReader(io.BytesIO(log)), head_in(log)))
    assert [item.value["request"] for item in found if isinstance(item, Record)] == values
