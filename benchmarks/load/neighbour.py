"""What one user waits while another sends the costliest things that the limits allow."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress

from benchmarks.harness.provider import MODEL
from benchmarks.harness.server import Client, Server
from benchmarks.harness.tables import markdown, number
from benchmarks.harness.texts import Writer
from benchmarks.harness.timing import percentile, progress
from benchmarks.load.probing import first_token, first_tokens

# For the jobs that a request leaves behind.
AFTERMATH_SECONDS = 1
PAUSE_SECONDS = 0.02
CHAT = "/api/conversations/heavy"


def _said(*texts: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": text} for text in texts]


def nothing(client: Client) -> None:
    """Nothing, for comparison"""
    time.sleep(3)


def blank_lines(client: Client) -> None:
    """A message of 40,000 newlines, in a chat that needs digests"""
    client.post(f"{CHAT}/messages/", json=_said("a" + "\n" * 40_000 + "b")[0])
    for turn in range(24):
        client.post(f"{CHAT}/turns/", json={"content": Writer(str(turn)).question() * 40})


def near_requests(client: Client) -> None:
    """100 messages that nearly ask to remember"""
    client.store("heavy", _said(*["ok," * 660 + " x remember"] * 100))


def requests(client: Client) -> None:
    """300 messages that each ask to remember"""
    client.store("heavy", _said(*(f"Remember that locker {number} is mine" for number in range(300))))


def combining_marks(client: Client) -> None:
    """1 MB of combining marks, stored, searched and deleted"""
    _store_search_and_delete(client, "a" + "\u0301\u0316" * 250_000)


def longest_message(client: Client) -> None:
    """1 MB of different words, stored, searched and deleted"""
    _store_search_and_delete(
        client, " ".join(f"w{number:x} {chr(0x4E00 + number % 20_000)}" for number in range(90_000))
    )


def most_messages(client: Client) -> None:
    """10,000 messages, 1,000 at a time"""
    client.store("heavy", Writer("heavy").conversation(1000) * 10)


def long_chat_branched(client: Client) -> None:
    """That chat branched at its start, and switched back"""
    first = client.get(f"{CHAT}/messages/", params={"after": 0, "limit": 1}).json()["results"][0]["seq_id"]
    client.post(f"{CHAT}/turns/", json={"content": "Let us start again.", "replaces": first})
    client.post(f"{CHAT}/messages/{first}/select/")


def long_chat_moved(client: Client) -> None:
    """That chat's memory switched off and on, and the chat moved to a project and back"""
    for remember in (False, True):
        client.patch(f"{CHAT}/", json={"remember": remember})
    project = client.post("/api/projects/", json={"name": "Passing"}).json()["id"]
    client.patch(f"{CHAT}/", json={"project": project})
    client.delete(f"/api/projects/{project}/")


def long_chat_shared(client: Client) -> None:
    """That chat shared, exported and imported"""
    client.post(f"{CHAT}/shares/", json={})
    exported = client.get(f"{CHAT}/export/").content.replace(b'"heavy"', b'"copy"')
    state = client.post("/api/imports/", files={"file": ("chat.json", exported)}).json()
    while client.get(f"/api/imports/{state['id']}/").json()["status"] not in ("done", "failed"):
        time.sleep(0.2)


def long_chat_deleted(client: Client) -> None:
    """That chat deleted"""
    client.delete(f"{CHAT}/")


def countless_values(client: Client) -> None:
    """30 MB of empty lists, which is refused"""
    with suppress(RuntimeError):
        client.post(
            f"{CHAT}/messages/", content=b"[%b0]" % (b"[]," * 10**7), headers={"Content-Type": "application/json"}
        )


def largest_body(client: Client) -> None:
    """30 MB of messages in one request"""
    client.store("largest", _said(*[("Some words, and more. " * 1400)[:30_000]] * 1000))


def most_metadata(client: Client) -> None:
    """30 MB of metadata in one request"""
    client.store("metadata", [{"role": "user", "content": "Hi", "metadata": {"note": "word " * 6000}}] * 1000)


def longest_relay(client: Client) -> None:
    """30 MB of messages to /v1, passed on to the model"""
    messages = _said(*[("Some words, and more. " * 1400)[:30_000]] * 1000)
    client.post("/v1/chat/completions", json={"model": MODEL, "messages": messages})


def longest_history(client: Client) -> None:
    """10,000 messages to /v1, stored and answered"""
    messages = [*Writer("history").conversation(1000) * 10, *_said("What now?")]
    client.post("/v1/chat/completions", json={"model": MODEL, "messages": messages, "conversation": "history"})


def largest_document(client: Client) -> None:
    """A document of 10 MB of text, read and searched"""
    project = client.post("/api/projects/", json={"name": "Heavy"}).json()["id"]
    text = "\n\n".join(each["content"] for each in Writer("document").conversation(1000)) * 27
    documents = f"/api/projects/{project}/documents/"
    document = client.post(documents, files={"file": ("large.txt", text.encode())}).json()
    _wait_until_read(client, f"{documents}{document['id']}/")
    client.post("/api/conversations/reader/turns/", json={"content": "What is it?", "settings": {"project": project}})


def document_replaced(client: Client) -> None:
    """That document replaced"""
    documents = f"/api/projects/{client.get('/api/projects/').json()['results'][0]['id']}/documents/"
    document = f"{documents}{client.get(documents).json()['results'][0]['id']}/"
    client.put(document, files={"file": ("large.txt", client.get(f"{document}file/").content[1:])})
    _wait_until_read(client, document)


def project_deleted(client: Client) -> None:
    """Its project deleted"""
    client.delete(f"/api/projects/{client.get('/api/projects/').json()['results'][0]['id']}/")


def _wait_until_read(client: Client, document: str) -> None:
    while (status := client.get(document).json()["status"]) in ("queued", "reading"):
        time.sleep(0.2)
    if status == "failed":
        raise RuntimeError("The document was not read")


def _store_search_and_delete(client: Client, text: str) -> None:
    seq_id = client.post(f"{CHAT}/messages/", json=_said(text)[0]).json()["seq_id"]
    client.post(f"{CHAT}/messages/", json={"role": "assistant", "content": text})
    client.get("/api/search/", params={"q": "w1f a"})
    client.delete(f"{CHAT}/messages/{seq_id}/")


CASES = {
    case.__name__: case
    for case in (
        nothing,
        *(blank_lines, near_requests, requests, combining_marks, longest_message, most_messages),
        *(long_chat_branched, long_chat_moved, long_chat_shared, long_chat_deleted),
        *(countless_values, largest_body, most_metadata, longest_relay, longest_history),
        *(largest_document, document_replaced, project_deleted),
    )
}
# What a case works on is made by another.
NEEDS = {
    **dict.fromkeys(
        ("long_chat_branched", "long_chat_moved", "long_chat_shared", "long_chat_deleted"), "most_messages"
    ),
    "document_replaced": "largest_document",
    "project_deleted": "largest_document",
}


def run(case: Callable[[Client], None], url: str, key: str) -> None:
    case(Client(url, key))
    time.sleep(AFTERMATH_SECONDS)


async def _beside(sending: Future[None], calm: Client) -> list[float]:
    waits = await first_tokens(
        str(calm.base_url).rstrip("/"), calm.key, lambda _turns: not sending.done(), PAUSE_SECONDS
    )
    sending.result()
    return waits


async def measure(server: Server, names: Sequence[str]) -> None:
    calm, heavy = server.new_user(), server.new_user()
    await first_token(server.url, calm.key)  # Warms the server.
    waits = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(_said).result()
        for name in names:
            if name in NEEDS and NEEDS[name] not in names:
                process.submit(run, CASES[NEEDS[name]], server.url, heavy.key).result()
            case = CASES[name]
            progress(str(case.__doc__))
            waits[str(case.__doc__)] = await _beside(process.submit(run, case, server.url, heavy.key), calm)
    waits["All but the comparison"] = [wait for name, each in waits.items() if name != nothing.__doc__ for wait in each]
    figures = {
        name: (len(each), statistics.median(each), percentile(each, 0.99), max(each)) for name, each in waits.items()
    }
    heading = ["First token, in ms, beside", "Turns", "p50", "p99", "Longest"]
    print(markdown([heading, *([name, *map(number, row)] for name, row in figures.items())]))
