"""Uploading and asking, as a user does."""

from dataclasses import dataclass

from knowledge.failures import warn_of
from knowledge.parsing.blocks import ParseContext
from knowledge.parsing.formats import read
from knowledge.parsing.splitter import split
from tests.support.clients import Caller, eventually

LEAVE = "How do I apply for parental leave?"


def send(caller, url, name, data, method="POST", expect=None):
    expect = expect or {"POST": 201, "PUT": 200}[method]
    return caller.request(method, url, expect=expect, files={"file": (name, data)}).json()


def finished(caller, url):
    return eventually(lambda: (document := caller.get(url))["status"] in ("ready", "failed") and document)


def upload(caller, url, name, data):
    """The document once it has been read, with its `url`."""
    url = f"{url}{send(caller, url, name, data)['id']}/"
    return {**finished(caller, url), "url": url}


@dataclass
class Shelf:
    owner: Caller
    id: int

    def __post_init__(self):
        self.url = f"/api/collections/{self.id}/"
        self.documents = f"{self.url}documents/"

    def add(self, name, data):
        self.document = upload(self.owner, self.documents, name, data)
        return self.document

    def attach(self, caller, conversation="chat"):
        caller.post("/api/conversations/", {"id": conversation, "collections": [self.id]})

    def search(self, question):
        return [found["text"] for found in self.owner.get(f"{self.url}search/", q=question)["results"]]


def collection_with(caller, files):
    shelf = Shelf(caller, caller.post("/api/collections/", {"name": "Handbook"})["id"])
    for name, data in files.items():
        shelf.add(name, data)
    return shelf


def cited(caller, reply):
    path = f"/api/conversations/{reply['conversation']}/messages/{reply['seq_id']}/sources/"
    return [source for source in caller.get(path)["results"] if source["kind"] == "document"]


def given(caller, question, conversation="chat"):
    """The texts of the passages that a turn is given."""
    return [source["text"] for source in cited(caller, caller.ask(conversation, question))]


def last_prompt(provider):
    return provider.requests[-1]["messages"][-1]["content"]


def passages_in(data, name, **told):
    """Read in this process, which is quicker than in the sandbox."""
    return list(split(read(data.encode() if isinstance(data, str) else data, name, ParseContext(**told))))


def warning_of(data, name):
    list(read(data, name, reading := ParseContext()))
    return warn_of(reading.found.omitted)


def text_in(data, name, **told):
    return "".join(each.text for each in passages_in(data, name, **told))
