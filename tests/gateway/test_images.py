import threading

import openai
import pytest
from django.core.files.storage import default_storage

from accounts.models import User
from conversations.actions import attachments
from conversations.models import Attachment
from providers import discovery, environment
from tests.gateway.talk import MODEL, complete, history, image_url
from tests.support.fake_provider import Reply

RED = image_url("red")


@pytest.fixture
def kept(site, monkeypatch):
    """Counts the images' rows, and the files that the test has added."""
    monkeypatch.setitem(discovery.reported, environment.endpoint(), {MODEL: discovery.Listing(accepts_images=True)})

    def files():
        return set(default_storage.listdir("images")[1] if default_storage.exists("images") else ())

    def count():
        site.settle()
        return Attachment.objects.count(), len(files() - before)

    before = files()
    return count


def showing(*urls):
    return [{"type": "image_url", "image_url": {"url": url}} for url in urls]


def test_a_refused_request_leaves_no_image(sdk, alice, kept, settings):
    client = sdk()
    with pytest.raises(openai.BadRequestError, match="damaged"):
        complete(client, history(showing(RED, "data:image/png;base64,AAAA")), "chat")
    settings.LONGTHREAD_RATE_LIMITS = True
    User.objects.filter(pk=alice.user.pk).update(daily_tokens=0)
    with pytest.raises(openai.RateLimitError, match="tokens for today"):
        complete(client, history(showing(RED)), "chat")
    assert kept() == (0, 0)


def test_a_request_that_moves_to_a_conversation_of_its_own_keeps_its_image_once(sdk, provider, kept):
    client = sdk(personal=True, remember=True)
    text, first = complete(client, history("q1"))
    provider.queue(Reply("slow reply", hold=threading.Event(), hold_after=1), "Red")
    with client.chat.completions.create(model=MODEL, messages=history("q1", text, "q2"), stream=True):
        assert complete(client, history("q1", text, showing(RED)))[1] != first
    assert kept() == (1, 1)


def test_images_in_items_count_as_uploads(sdk, kept, settings, monkeypatch):
    settings.LONGTHREAD_RATE_LIMITS = True
    monkeypatch.setattr(attachments, "UPLOADS_PER_HOUR", 2)
    with pytest.raises(openai.RateLimitError, match="Too many images"):
        sdk().conversations.create(items=[{"role": "user", "content": [{"type": "input_image", "image_url": RED}] * 5}])
    assert kept() == (0, 0)
