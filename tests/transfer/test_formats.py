import json
from datetime import UTC, datetime

import pytest

from tests.transfer import samples
from tests.transfer.samples import START, as_lines, branch, chatgpt, node, plain, read, read_one, zipped

pytestmark = pytest.mark.once


def test_chatgpt_keeps_branches_times_and_flags():
    chat = read_one([samples.branched_chatgpt(is_do_not_remember=True, is_starred=True, default_model_slug="gpt-4o")])
    assert [message.content for message in chat.messages] == ["Name my ferret", "Noodle", "我喜欢这个名字", "Bandit"]
    assert branch(chat) == ["Name my ferret", "Noodle", "我喜欢这个名字"]
    assert chat.messages[1].created_at == datetime.fromtimestamp(START + 1, UTC)
    assert (chat.title, chat.remember, chat.pinned, chat.messages[1].model) == ("Chat c1", False, True, "gpt-4o")


def test_chatgpt_tool_traffic_is_dropped_and_thinking_joins_the_reply():
    canvas = json.dumps({"name": "plan", "type": "code/python", "content": "pass"})
    nodes = {
        "custom": node("root", "user", "I am a vet", metadata={"is_visually_hidden_from_conversation": True}),
        "q": node("custom", "user", "Plan it"),
        "think": node("q", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Steps first"}]}),
        "call": node("think", "assistant", "User is a vet", recipient="bio"),
        "result": node("call", "tool", "Saved"),
        "canvas": node("result", "assistant", canvas, recipient="canmore.create_textdoc"),
        "a": node("canvas", "assistant", "Done"),
        "after": node("a", "tool", "Late"),
    }
    chat = read_one([chatgpt(nodes=nodes, current_node="after")])
    assert branch(chat) == ["Plan it", "plan\n```python\npass\n```\n\nDone"]
    assert [message.reasoning for message in chat.messages] == ["", "Steps first"]


def test_chatgpt_voice_and_picture_messages_keep_their_turns():
    def parts(*objects):
        return {"content_type": "multimodal_text", "parts": list(objects)}

    nodes = {
        "q": node("root", "user", parts({"content_type": "image_asset_pointer"})),
        "a": node("q", "assistant", parts({"content_type": "audio_transcription", "text": "A heron"}, {})),
    }
    assert branch(read_one([chatgpt(nodes=nodes)])) == ["[image]", "A heron"]


def test_chatgpt_citation_markers_become_links_or_vanish():
    cite = "\ue200cite\ue202turn0\ue201"
    words = f'A【1†source】 B{cite} \ue203C\ue204【2†x】 \ue200entity\ue202["city","Porto"]\ue201【注意】'
    metadata = {
        "citations": [{"start_ix": 1, "metadata": {"url": "https://www.example.org/a_(b)"}}],
        "content_references": [{"matched_text": cite, "alt": " ([b](https://example.com))"}],
    }
    chat = read_one([chatgpt(nodes={"a": node("root", "assistant", words, metadata=metadata)})])
    links = "A ([example.org](https://www.example.org/a_%28b%29)) B ([b](https://example.com))"
    assert branch(chat) == [f"{links} C Porto【注意】"]


def test_the_tree_decides_the_order_whatever_the_times_say():
    nodes = {
        "a": node("q", "assistant", "Second", -50),
        "q": node("gone", "user", "First"),
        "q2": node("a", "user", "Third", create_time=None),
    }
    chat = read_one([chatgpt(nodes=nodes, current_node="gone too")])
    assert branch(chat) == [message.content for message in chat.messages] == ["First", "Second", "Third"]


def test_a_loop_of_parents_is_cut_and_loses_nothing():
    chat = read_one([chatgpt(nodes={"a": node("b", "user", "One"), "b": node("a", "assistant", "Two")})])
    assert sorted(branch(chat)) == ["One", "Two"]


def test_claude_keeps_pasted_text_artifacts_and_thinking():
    chat = read_one([samples.claude()])
    assert branch(chat) == [
        "What is wrong?\n\npaste.txt\n````\n```\nwhile i:\n```\n````",
        "Off by one.\n\nfix\n```py\ni += 1\n```",
    ]
    assert chat.messages[1].reasoning == "Check the loop."


def test_claude_keeps_what_edits_of_artifacts_and_files_wrote():
    calls = [
        ("artifacts", {"id": "a", "command": "create", "title": "fix", "language": "py", "content": "i += 1"}),
        ("artifacts", {"id": "a", "command": "update", "old_str": "i += 1", "new_str": "i += 2"}),
        ("create_file", {"path": "/outputs/plan.md", "file_text": "Go by bus."}),
        ("str_replace", {"path": "/outputs/plan.md", "old_str": "bus", "new_str": "train"}),
    ]
    replies = [
        {"sender": "assistant", "content": [{"type": "tool_use", "name": name, "input": call}]} for name, call in calls
    ]
    assert branch(read_one([samples.claude() | {"chat_messages": replies}])) == [
        "fix\n```py\ni += 1\n```",
        "fix\n```py\ni += 2\n```",
        "plan.md\n```\nGo by bus.\n```",
        "plan.md\n```\ntrain\n```",
    ]


def test_claude_retries_are_branches_when_messages_name_their_parents():
    entry = samples.claude()
    retry = {"sender": "assistant", "text": "Again", "parent_message_uuid": "m1", "created_at": "2025-03-02T00:00:00Z"}
    entry["chat_messages"].append(retry)
    chat = read_one([entry])
    assert (len(chat.messages), branch(chat)[1:]) == (3, ["Again"])


def test_older_deepseek_is_not_mistaken_for_chatgpt():
    chat = read_one(zipped({"conversations.json": [samples.deepseek_legacy()]}))
    assert [(m.role, m.content, m.reasoning) for m in chat.messages] == [
        ("user", "谁是诗仙？", ""),
        ("assistant", "李白", "想一想"),
    ]
    assert chat.created_at == datetime(2025, 2, 1, 10, tzinfo=UTC)


def test_deepseek_sessions_follow_the_greatest_id_and_ignore_attached_json():
    files = {
        "manifest.json": {"export_format_version": 3},
        "chat_session_index.json": [{"id": "s1"}],
        "chat_sessions/s1.json": samples.deepseek_session(),
        "chat_sessions/s1_files/conversations.json": plain("An attachment"),
    }
    chat = read_one(zipped(files))
    assert branch(chat) == ["Tea?", "Oolong"]
    assert [message.status for message in chat.messages] == ["complete", "failed", "complete"]
    assert chat.messages[0].created_at.microsecond == 123456


@pytest.mark.parametrize("spell", [float, str])
def test_numeric_ids_link_up_however_they_are_written(spell):
    session = samples.deepseek_session()
    for message in session["messages"]:
        message["id"] = spell(message["id"])
    assert branch(read_one(session)) == ["Tea?", "Oolong"]


def test_open_webui_unfolds_reasoning_and_counts_each_message_once():
    chat = read_one([samples.open_webui()])
    assert branch(chat) == ["Which is more?", "Three."]
    assert [(m.reasoning, m.status) for m in chat.messages[1:]] == [("2 < 3", "complete"), ("", "interrupted")]
    assert (chat.title, chat.tags, chat.pinned, chat.archived) == ("Sums", ["maths"], True, True)
    assert chat.created_at == datetime.fromtimestamp(START, UTC)


def test_open_webui_chats_without_ids_stay_apart():
    first, second = samples.open_webui()["chat"], samples.open_webui()["chat"] | {"title": "More sums"}
    chats, _ = read([first, second, first])
    assert chats[0].key == chats[2].key != chats[1].key


def test_librechat_follows_its_newest_branch():
    chat = read_one(samples.librechat())
    assert branch(chat) == ["Ask", "Later answer"]
    assert [(m.status, m.reasoning) for m in chat.messages[1:]] == [("stopped", ""), ("complete", "Hmm")]
    assert chat.instructions == "Be brief."


def test_a_long_librechat_conversation_is_read_despite_its_nesting():
    opening = "".join(f'{{"messageId":"{i}","isCreatedByUser":true,"text":"{i}","children":[' for i in range(3000))
    chat = read_one(f'{{"conversationId":"l","messages":[{opening}{"]}" * 3000}]}}'.encode())
    assert branch(chat) == [str(i) for i in range(3000)]


@pytest.mark.parametrize(
    "file",
    [
        plain("Hi", "Hello"),
        [plain("Hi", "Hello")],
        {"messages": plain("Hi", "Hello")},
        {"exported": {"by": "me"}, "conversations": [{"messages": plain("Hi", "Hello")}], "count": 1},
        as_lines(*plain("Hi", "Hello")),
        [{"role": "User", "content": [{"type": "text", "text": "Hi"}]}, {"role": "ASSISTANT", "content": "Hello"}],
    ],
)
def test_a_message_list_reads_the_same_however_it_is_wrapped(file):
    assert read_one(file) == read_one(plain("Hi", "Hello"))
    assert [(m.role, m.content) for m in read_one(file).messages] == [("user", "Hi"), ("assistant", "Hello")]


def test_each_line_that_is_a_list_is_a_conversation():
    chats, _ = read(as_lines(plain("Hi", "Hello"), plain("Hi", "Hey"), {"messages": plain("Bye")}))
    assert [branch(chat) for chat in chats] == [["Hi", "Hello"], ["Hi", "Hey"], ["Bye"]]
    assert len({chat.key for chat in chats}) == 3


def test_interleaved_messages_are_gathered_by_conversation():
    rows = [{"conversation_id": i % 2, "role": "user", "content": str(i)} for i in range(4)]
    assert [branch(chat) for chat in read(as_lines(*rows))[0]] == [["0", "2"], ["1", "3"]]


@pytest.mark.parametrize(
    "time", [START, START * 1000, str(START), "2023/11/14 22:13:20", "2023-11-15T06:13:20+08:00", "20231114t221320z"]
)
def test_times_are_read_in_any_unambiguous_spelling(time):
    chat = read_one([{"role": "user", "content": "Hi", "created_at": time}])
    assert chat.messages[0].created_at == datetime.fromtimestamp(START, UTC)


def test_an_ambiguous_date_or_unknown_role_is_reported_and_the_rest_kept():
    chat = read_one([{"role": "user", "content": "Hi", "created_at": "01/02/2024"}, {"role": "?", "content": "x"}])
    assert (branch(chat), chat.messages[0].created_at) == (["Hi"], None)
    assert chat.warnings == {"unreadable_time", "unreadable_message"}
