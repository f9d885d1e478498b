import json

from tests.support.clients import eventually
from tests.support.fake_provider import Reply


def talk(caller, provider, chat, question, reply):
    provider.queue(Reply([reply]))
    return caller.ask(chat, question)


def sent(caller, provider, chat, question="Go on."):
    """All that a turn sends."""
    talk(caller, provider, chat, question, "Fine.")
    return json.dumps(provider.requests[-1]["messages"], ensure_ascii=False)


def withheld(caller, chat):
    return [each["content"][start:end] for each in caller.messages(chat) for start, end in each["withheld"]]


def attach(caller, chat, text, name="notes.txt"):
    path = f"/api/conversations/{chat}/documents/"
    document = caller.request("POST", path, files={"file": (name, text.encode())}).json()
    eventually(lambda: caller.get(f"{path}{document['id']}/")["status"] in ("indexing", "ready"))
    return f"{path}{document['id']}/"


def import_file(site, caller, name, data, **fields):
    report = caller.request("POST", "/api/imports/", expect=201, files={"file": (name, data)}, data=fields).json()
    site.settle()
    return caller.get(f"/api/imports/{report['id']}/")
