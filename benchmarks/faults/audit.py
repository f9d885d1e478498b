"""Holds what the site has stored against what its clients were told."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from benchmarks.faults.clients import RUNNING, UNFINISHED, Chatter, Sent
from benchmarks.faults.errands import Secret
from benchmarks.faults.script import TICKET_TOOLS, Json, file_text, reply_to, wishes_of
from benchmarks.harness.server import Client


def problems_of(chatter: Chatter, client: Client, tickets: Counter[str]) -> Iterator[str]:
    for conversation, turns in groupby(chatter.sent, lambda each: each.conversation):
        sent, stored = list(turns), _history(client, conversation)
        problems = list(compare(sent, stored))
        for told, question, reply in () if problems else zip(sent, stored[::2], stored[1::2], strict=True):
            found = [*compare_steps(told, reply, tickets), *_compare_file(told, question, client)]
            problems += [f"{told.client_id}: {each}" for each in found]
        yield from (f"User {chatter.number}, {conversation}: {each}" for each in problems)


def compare(sent: list[Sent], stored: list[Json]) -> Iterator[str]:
    if [each["seq_id"] for each in stored] != list(range(1, len(stored) + 1)):
        yield "the numbers have a gap or a repeat"
    if [each["role"] for each in stored] != ["user", "assistant"] * len(sent):
        yield f"{len(sent)} turns were acknowledged, and {len(stored)} messages are stored, or not by turns"
        return
    for told, question, reply in zip(sent, stored[::2], stored[1::2], strict=True):
        # Retold secrets follow the count.
        whole, count = "".join(reply_to(told.content)), reply["content"].partition(".")[0]
        if (question["seq_id"], question["content"]) != (told.seq_id, told.content):
            yield f"{told.client_id} is not where it was acknowledged"
        elif reply["status"] in RUNNING:
            yield f"the reply to {told.client_id} is still running"
        elif {name: reply[name] for name in ("status", "content")} != told.reply:
            yield f"{told.client_id} was answered {told.reply}, but SQL has {reply['status']} {reply['content']!r}"
        elif not whole.startswith(count) or (reply["status"] == "complete" and count != whole):
            yield f"the reply to {told.client_id} is not what the model wrote: {reply['content']!r}"


def compare_steps(told: Sent, reply: Json, tickets: Counter[str]) -> Iterator[str]:
    stored, wishes = {step["id"]: step for step in reply["steps"]}, wishes_of(told.content)
    for number, seen in told.steps.items():
        # What a search quoted goes when it is forgotten.
        names = ["tool", "arguments", "status", *["result"] * (seen["tool"] != "search_memory")]
        if number not in stored or any(stored[number][name] != seen[name] for name in names):
            yield f"a step ended as {seen}, but SQL has {stored.get(number)}"
    if any(step["status"] in UNFINISHED for step in stored.values()):
        yield "a step is still running"
    if reply["status"] == "complete" and "tools" in wishes and len(stored) < 2 + (wishes["tools"] in TICKET_TOOLS):
        yield "the reply is complete without its steps"
    endings = {step["status"] for step in stored.values() if step["tool"] in TICKET_TOOLS.values()}
    is_allowed = told.is_approved or wishes.get("tools") == "ticket"
    if not ("done" in endings) <= (filed := tickets[wishes["mark"]]) <= (is_allowed and bool(endings - {"denied"})):
        yield f"its ticket was filed {filed} times, in steps that are {endings}"


def leaks(secrets: list[Secret], last_sent: Json) -> Iterator[str]:
    for secret in secrets:
        sent_at, place = last_sent.get(secret.word, (0, ""))
        if secret.forgotten_at is not None and (late := sent_at - secret.forgotten_at) > 0:
            yield f"A secret in a {secret.way} reached the provider {late:.3f} s after it was forgotten: {place}"


def _compare_file(told: Sent, question: Json, client: Client) -> Iterator[str]:
    if told.document is None:
        return
    path = f"/api/conversations/{told.conversation}/documents/{told.document}/"
    if [each["id"] for each in question["documents"] if each["name"] != "locker.txt"] != [told.document]:
        yield f"it has the files {question['documents']}, not {told.document}"
    elif client.get(f"{path}file/").text != file_text(wishes_of(told.content)["mark"]):
        yield "its file has changed"
    elif (document := client.get(path).json())["status"] == "failed":
        yield f"its file could not be read: {document['error']}"


def _history(client: Client, conversation: str) -> list[Json]:
    page: Json = {"next": f"/api/conversations/{conversation}/messages/?after=0&limit=100"}
    messages = []
    while page["next"]:
        page = client.get(page["next"]).json()
        messages += page["results"]
    return messages
