"""Assistants as models."""

import openai
import pytest

from conversations.models import Conversation
from tests.gateway.talk import MODEL, complete, history
from tests.knowledge.library import collection_with
from tests.support.clients import eventually
from tests.support.site import places_holding

QUESTION = "Where does my quokka park?"
DOORS = {
    "/v1/chat/completions": {"messages": [{"role": "system", "content": "Be brief."}, *history(QUESTION)]},
    "/v1/responses": {"instructions": "Be brief.", "input": QUESTION, "store": False},
    "/v1/messages": {"system": "Be brief.", "messages": history(QUESTION)},
}


@pytest.fixture
def desk(alice, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    shelf = collection_with(alice, {"parking.md": "Visitors park in bay 42."})
    fields = {"instructions": "Speak like a porter.", "collections": [shelf.id], "parameters": {"temperature": 0.25}}
    return f"assistant/{alice.post('/api/assistants/', {'name': '前台 Desk', **fields})['id']}-前台-desk"


def test_an_assistant_answers_at_every_door_with_its_documents_and_leaves_nothing(alice, desk, provider):
    caller = alice.with_key()
    provider.respond = lambda body: "In bay 42 [1]."
    answers = [caller.post(path, {"model": desk, **body}) for path, body in DOORS.items()]
    for sent in provider.requests:
        assert sent["messages"][0]["content"].startswith("Speak like a porter.\n\nBe brief.")
        assert "bay 42" in str(sent["messages"]) and sent["temperature"] == 0.25
    assert len(provider.requests) == 3 and answers[0]["sources"][0]["title"] == "parking.md"
    eventually(lambda: not Conversation.objects.exists())
    eventually(lambda: not places_holding("quokka"))


@pytest.mark.once
def test_a_remembered_conversation_takes_the_assistant_that_is_chosen(sdk, alice, desk, provider):
    client = sdk(personal=True, remember=True)
    answer, conversation = complete(client, history("Hello"))
    client.chat.completions.create(model=desk.partition("-")[0], messages=history("Hello", answer, QUESTION))
    assert ["porter" in str(sent) for sent in provider.requests] == [False, True]
    assert len(alice.messages(conversation)) == 4 and alice.get(f"/api/conversations/{conversation}/")["assistant"]


@pytest.mark.once
def test_an_assistant_is_offered_only_to_those_who_may_use_it(sdk, desk, outsider):
    own, others = sdk(), sdk(outsider)
    assert [model.id for model in own.models.list()] == [MODEL, desk]
    assert own.models.retrieve(desk).name == "前台 Desk" and [model.id for model in others.models.list()] == [MODEL]
    with pytest.raises(openai.NotFoundError):
        others.chat.completions.create(model=desk, messages=history(QUESTION))
