import contextlib
import json
import tracemalloc
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.transfer import samples
from tests.transfer.samples import as_bytes, as_lines, branch, chatgpt, plain, read, read_one, zipped
from transfer import limits
from transfer.problems import Unreadable, explain
from transfer.readers import json_stream
from transfer.readers.entries import read_chats
from transfer.readers.upload import Upload

pytestmark = pytest.mark.once


def outcome(file):
    try:
        chats, skipped = read(file)
    except Unreadable as problem:
        return [], [problem.code]
    return [chat.key for chat in chats], [skip.code for skip in skipped]


def between_good_ones(entry):
    return b"[%s, %s, %s]" % (as_bytes(chatgpt("a")), as_bytes(entry), as_bytes(chatgpt("z")))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(json_stream, "CHUNK", 64)


def test_fifty_shards_are_read_and_account_details_are_not():
    shards = {f"export/conversations-{i:03}.json": [chatgpt(str(i))] for i in range(50)}
    others = {"export/user.json": plain("me@example.org"), "__MACOSX/export/._conversations-000.json": b"\0"}
    assert outcome(zipped(shards | others)) == ([str(i) for i in range(50)], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_every_unicode_encoding_reads_alike(encoding, small_chunks):
    written = json.dumps(samples.one_of_each(), ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert read(written.encode(encoding)) == read(samples.one_of_each())


def test_half_an_emoji_a_nul_and_nan_do_not_cost_the_conversation():
    chat = read_one([{"messages": plain("a\ud83d b\0c"), "score": float("nan")}])
    assert branch(chat) == ["a\ufffd bc"]


@pytest.mark.parametrize(
    ("entry", "code", "title"),
    [
        ({"title": "Shell", "create_time": 1}, "no_messages", "Shell"),
        ({"title": "Odd", "mapping": 7}, "malformed", "Odd"),
        (None, "unrecognised", ""),
        (b'{"title": "Typo", "mapping": {oops "]" }}', "bad_json", "Typo"),
        ('{"title": "Old", "messages": [{"role": "user", "content": "你好"}]}'.encode("gbk"), "encoding", "Old"),
    ],
)
def test_a_bad_conversation_is_named_and_the_rest_are_read(entry, code, title):
    chats, (skipped,) = read(between_good_ones(entry))
    assert [chat.key for chat in chats] == ["a", "z"]
    assert (skipped.code, skipped.title, skipped.place) == (code, title, "#2")


def test_a_broken_line_costs_only_itself():
    lines = as_lines(as_bytes(chatgpt("x"))[:60], chatgpt("a"), b"", as_bytes(chatgpt("y"))[:-1], chatgpt("z"))
    assert outcome(lines) == (["a", "z"], ["bad_json", "bad_json"])


def test_a_file_cut_short_gives_what_came_before_and_says_so():
    assert outcome(as_bytes([chatgpt("a"), chatgpt("b")])[:-40]) == (["a"], ["cut_short"])
    assert outcome(as_bytes([chatgpt("a")])[:-1]) == (["a"], ["cut_short"])


def test_an_oversized_conversation_is_stepped_over(monkeypatch, small_chunks):
    monkeypatch.setattr(limits, "MAX_CONVERSATION_CHARS", 2000)
    assert outcome(between_good_ones({"messages": plain('x\\"]' * 2000)})) == (["a", "z"], ["too_large"])
    assert outcome(plain(*["x"] * 50)) == ([], ["too_large"])


def test_messages_too_far_apart_to_gather_are_reported(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CONVERSATION_CHARS", 600)
    rows = [{"conversation_id": key, "role": "user", "content": "x"} for key in "abca"]
    assert outcome(rows)[1] == ["scattered"]


def password_protected():
    data = bytearray(zipped({"conversations.json": []}))
    data[data.index(b"PK\1\2") + 8] |= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda: b" \n", "empty_file"),
        (lambda: b"%PDF-1.7 \xff\xfe", "not_json"),
        (lambda: b"<!doctype html>", "not_json"),
        (lambda: b"[" * 1_000_000, "too_deep"),
        (lambda: b'{"a":' * 100_000, "too_deep"),
        (lambda: zipped({"conversations.json": b" " * 20_000_000}), "zip_bomb"),
        (lambda: zipped({"conversations.json": [chatgpt()]})[:-30], "bad_zip"),
        (lambda: zipped({"conversations.json": []}, zipfile.ZIP_BZIP2), "zip_method"),
        (lambda: zipped({"inner.zip": b""}), "nested_zip"),
        (lambda: zipped({"word/document.xml": b""}), "no_conversations"),
        (password_protected, "encrypted_zip"),
    ],
)
def test_a_wrong_or_hostile_file_is_refused_by_cause(make, code):
    assert outcome(make()) == ([], [code])
    assert "%" not in explain(code)


def test_a_zip_with_too_many_files_is_refused_before_they_are_listed(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ZIP_DIRECTORY_BYTES", 1000)
    assert outcome(zipped({f"{i}.json": [] for i in range(50)})) == ([], ["zip_too_many_files"])


def test_a_file_of_something_else_is_given_up_early():
    _, codes = outcome([{"price": 1}] * 5000)
    assert (len(codes), codes[-1]) == (limits.MAX_UNREADABLE_IN_A_ROW + 1, "gave_up")


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "conversations.json"
    path.write_bytes(as_bytes({"conversations": [{"messages": plain("x" * 100_000)}] * 300}))
    tracemalloc.start()
    with path.open("rb") as file:
        count = sum(1 for _ in read_chats(Upload(file)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300
    assert peak < path.stat().st_size / 4


def assert_sound(chats):
    for chat in chats:
        seen = set()
        for message in chat.messages:
            assert message.key
            assert message.key not in seen
            assert message.parent is None or message.parent in seen
            assert b"\0" not in f"{chat.title}{message.key}{message.content}{message.reasoning}".encode()
            seen.add(message.key)
        assert chat.key
        assert chat.current in seen


@pytest.mark.parametrize("odd", samples.ODD_VALUES, ids=ascii)
def test_any_field_may_hold_any_value(odd):
    for entry in samples.one_of_each():
        for holder, key in list(samples.slots(entry)):
            kept, holder[key] = holder[key], odd
            chats, skipped = read([entry, chatgpt("z")])
            holder[key] = kept
            assert_sound(chats)
            assert (len(chats) + len(skipped), chats[-1].key) == (2, "z")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from([as_bytes, lambda entries: as_lines(*entries), lambda entries: zipped({"a.json": entries})]),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4)), min_size=1, max_size=4),
)
def test_damaged_bytes_never_crash_a_reader(write, edits):
    data = bytearray(write(samples.one_of_each()))
    for where, length, replacement in edits:
        start = int(where * len(data))
        data[start : start + length] = replacement
    with contextlib.suppress(Unreadable):
        assert_sound(read(bytes(data))[0])
