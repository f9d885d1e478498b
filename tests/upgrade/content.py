"""Reading all that a site holds through its public API, and comparing that with an earlier reading."""

import hashlib
import io
import json
import re
import zipfile

from tests.support.clients import Caller, eventually

# A stored key is sealed to its provider's address, so the site reaches this name with the fake one as its proxy.
PROVIDER_URL = "http://provider.test/v1"
PROVIDER_KEY = "sk-stored-by-the-release"
ADMIN_FORMS = ["accounts/sitelimits/1", "accounts/invite/4", "auth/group/1", "providers/chatmodel/1"]


def environment(provider):
    return {
        "OPENAI_BASE_URL": provider.url,
        "LONGTHREAD_MODEL": "fake-model",
        "LONGTHREAD_UTILITY_MODEL": "fake-utility",
        "LONGTHREAD_EMBEDDING_MODEL": "fake-embedder",
        "http_proxy": provider.url.removesuffix("/v1"),
        "no_proxy": "127.0.0.1",
    }


def read_site(url, handles):
    """`handles` holds what no list gives: API keys, and the ids of stored responses."""
    owner, ana, program = Caller(url).sign_in("owner"), Caller(url).sign_in("ana"), Caller(url, handles["keys"]["app"])
    responses = [f"/v1/responses/{each}" for each in handles["responses"]]
    return {
        "owner": read_account(owner),
        "ana": read_account(ana),
        "keys": ana.get("/api/keys/")["results"],
        "models": {each["name"]: each for each in ana.get("/api/models/")["results"]},
        "responses": [[program.get(path), program.get(f"{path}/input_items")] for path in responses],
        # Searching embeds, and so does an upgrade that reads documents again.
        "usage": [call for call in _exported(ana, "usage.jsonl") if call["purpose"] != "embedding"],
        "earlier summaries": _exported(ana, "summaries.jsonl"),
        "admin": {form: form_values(owner, f"/admin/{form}/change/") for form in ADMIN_FORMS},
    }


def read_account(caller):
    end_users = ["", *(each["end_user"] for each in caller.get("/api/end-users/")["results"])]
    return {
        "me": caller.get("/api/auth/me/"),
        "assistants": {each["name"]: each for each in caller.get("/api/assistants/")["results"]},
        "collections": {
            each["name"]: {**each, "documents": _documents(caller, f"/api/collections/{each['id']}/documents/")}
            for each in caller.get("/api/collections/")["results"]
        },
        "scopes": {end_user: _scope(caller, end_user) for end_user in end_users},
    }


def form_values(caller, path):
    inputs = re.findall(r'<input type="(?:text|number)" name="(\w+)" value="([^"]*)"', caller.request("GET", path).text)
    return dict(inputs)


def differences(then, now, where=""):
    """What `now` lacks or has changed. It may have more fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            if name in now:
                yield from differences(value, now[name], f"{where}/{name}")
            else:
                yield f"{where}/{name} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for position, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{where}/{position}")
    elif then != now:
        yield f"{where} was {then!r:.300} and is {now!r:.300}"


def _scope(caller, end_user):
    def listed(path, **query):
        return caller.get(path, end_user=end_user, limit=100, **query)["results"]

    chats = [each["id"] for archived in (False, True) for each in listed("/api/conversations/", archived=archived)]
    graph = caller.get("/api/memory/graph/", end_user=end_user, history=True)
    return {
        "order": chats,
        "chats": {chat: _chat(caller, f"/api/conversations/{chat}/") for chat in chats},
        "tags": listed("/api/tags/"),
        "facts": {
            each["text"]: {**each, "history": listed(f"/api/memory/facts/{each['id']}/history/")}
            for each in listed("/api/memory/facts/", status="all")
        },
        "graph": graph,
        "found": sorted([each["conversation"], each["seq_id"]] for each in listed("/api/search/", q="Porto")),
    }


def _chat(caller, path):
    chat = caller.get(path)
    answers = (caller.request("GET", f"{path}messages/{seq}/") for seq in range(1, chat["last_seq"] + 1))
    messages = [_message(caller, path, answer.json()) for answer in answers if answer.status_code != 404]
    return {
        **chat,
        "messages": messages,
        "branch": [each["seq_id"] for each in caller.messages(chat["id"])],
        "files": _documents(caller, f"{path}documents/"),
        "shares": [{**each, "shows": _shared(caller, each["url"])} for each in caller.get(f"{path}shares/")["results"]],
    }


def _message(caller, chat_path, message):
    path = f"{chat_path}messages/{message['seq_id']}/"
    images = [_digest(caller, f"/api/attachments/{each['id']}/") for each in message["attachments"]]
    cited = caller.get(f"{path}sources/")["results"] if message["sources"] else []
    saw = caller.get(f"{path}prompt/") if message["model"] else None
    return {**message, "images": images, "cited": cited, "saw": saw}


def _documents(caller, path):
    def settled():
        listed = caller.get(path)
        return all(each["status"] in ("ready", "failed") for each in listed["results"]) and listed

    return {
        each["name"]: {**each, "bytes": _digest(caller, f"{path}{each['id']}/file/")}
        for each in eventually(settled)["results"]
    }


def _shared(caller, path):
    page = Caller(caller.url).request("GET", path, expect=200).text
    return json.loads(re.search(r'id="boot" type="application/json">(.*?)</script>', page)[1])


def _digest(caller, path):
    return hashlib.sha256(caller.request("GET", path, expect=200).content).hexdigest()


def _exported(caller, name):
    with zipfile.ZipFile(io.BytesIO(caller.request("GET", "/api/export/", expect=200).content)) as export:
        return list(map(json.loads, export.read(name).splitlines()))
