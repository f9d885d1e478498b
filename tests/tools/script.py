"""Scripts the model's tool calls, and reads what it got back."""

from tests.support.clients import eventually
from tests.support.fake_provider import Reply


def calling(tool, said="", **arguments):
    return Reply(said, tool_calls=[{"name": tool, "arguments": arguments}])


def together(*replies):
    return Reply(tool_calls=[call for each in replies for call in each.tool_calls])


def results(provider):
    return [each["content"] for each in provider.requests[-1]["messages"] if each["role"] == "tool"]


def offered(provider):
    return [each["function"]["name"] for each in provider.requests[-1].get("tools", ())]


def use(caller, provider, tool, question="Go on", chat="chat", **arguments):
    """Has the model make one call. Returns the reply, and the result that the model got."""
    provider.queue(calling(tool, **arguments), "Done.")
    reply = caller.ask(chat, question)
    assert reply["status"] == "complete", reply
    return reply, results(provider)[-1]


def upload(site, caller, name, data, chat="chat"):
    caller.request("POST", "/api/conversations/", {"id": chat})
    data = data.encode() if isinstance(data, str) else data
    document = caller.post(f"/api/conversations/{chat}/documents/", files={"file": (name, data)})
    site.settle()
    return document


def step_in(caller, status, chat="chat"):
    """Waits for the last reply to have such a step, and returns it with its address."""

    def look():
        found = caller.request("GET", f"/api/conversations/{chat}/messages/").json().get("results") or [{"steps": []}]
        reply = found[-1]
        step = next((each for each in reply["steps"] if each["status"] == status), None)
        return step and step | {"url": f"/api/conversations/{chat}/messages/{reply['seq_id']}/steps/{step['id']}/"}

    return eventually(look)
