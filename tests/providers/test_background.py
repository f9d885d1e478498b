import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from providers import background, chat, priority
from providers.presets import PRESETS
from providers.types import ProviderError
from tests.support.clients import eventually
from tests.support.fake_provider import UTILITY_MODEL, Reply

pytestmark = pytest.mark.once
HI = [{"role": "user", "content": "Hi"}]
SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}


def test_a_background_call_is_short_and_does_not_think(remote, model):
    background.ask(model, HI)
    assert (remote.requests[0]["max_tokens"], remote.requests[0]["reasoning_effort"]) == (2048, "none")


def test_a_model_that_thinks_anyway_is_given_room_and_both_calls_are_counted(remote, model):
    cut_short = Reply(reasoning="Let me", finish_reason="length")
    remote.respond = lambda body: Reply("Title", "Let me see") if body["max_tokens"] > 100 else cut_short
    answers = [background.ask(model, HI, {"max_tokens": 100}) for _ in range(2)]
    assert [(each.text, each.finished.prompt_tokens) for each in answers] == [("Title", 22), ("Title", 11)]


def test_a_schema_gives_way_to_json_mode_where_the_provider_has_only_that(remote, model):
    no = Reply(status=400, error="This response_format type is unavailable now")
    remote.respond = lambda body: no if body["response_format"]["type"] == "json_schema" else "{}"
    assert [background.ask(model, HI, schema=SCHEMA).text for _ in range(2)] == ["{}", "{}"]
    first, *later = [body["response_format"] for body in remote.requests]
    assert (first["json_schema"]["schema"], later) == (SCHEMA, [{"type": "json_object"}] * 2)
    with pytest.raises(ProviderError, match="unavailable now"):  # A client that names a format counts on it.
        chat.complete(model, HI, {"response_format": first})


def test_a_refusal_that_names_no_field_is_tried_without_what_a_job_only_wishes_for(remote, model):
    no = Reply(status=400, error={"code": 20015, "message": "The parameter is invalid. Please check again."})
    remote.respond = lambda body: no if "response_format" in body else "{}"
    assert background.ask(model, HI, schema=SCHEMA).text == "{}"


def test_a_filtered_answer_is_no_answer(remote, model):
    remote.queue(Reply("Half a sum", finish_reason="sensitive"))
    with pytest.raises(ProviderError, match="content filter"):
        background.ask(model, HI)


def test_on_a_local_server_a_job_ends_when_a_reply_begins_and_runs_after_it(remote, model, monkeypatch):
    monkeypatch.setattr(priority, "SIGN_SECONDS", 0.6)
    model, replied = replace(model, preset=PRESETS["llamacpp"]), threading.Event()
    remote.respond_as_utility = lambda body: Reply("Summary", hold=replied)
    remote.queue(Reply("Hello", hold=replied))
    with ThreadPoolExecutor() as threads:
        job = threads.submit(background.ask, replace(model, name=UTILITY_MODEL), HI)
        eventually(lambda: remote.open_streams)
        reply = threads.submit(chat.complete, model, HI)
        eventually(lambda: remote.aborted_streams and remote.requests)
        with pytest.raises(TimeoutError):
            job.result(0.8)
        assert len(remote.utility_requests) == 1
        replied.set()
        assert (reply.result().text, job.result().text) == ("Hello", "Summary")
