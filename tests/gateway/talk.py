"""Short ways to write and read messages."""

import asyncio
import base64
import io
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from providers.models import Provider

MODEL = "fake-model"
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}


def history(*texts):
    """The user and the assistant in turn."""
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def complete(client, messages, conversation=None, **options):
    """Returns the reply's text and the conversation that holds it."""
    headers = {"X-Conversation-Id": conversation} if conversation else {}
    raw = client.chat.completions.with_raw_response.create(
        model=MODEL, messages=messages, extra_headers=headers, **options
    )
    return raw.parse().choices[0].message.content, raw.headers.get("X-Conversation-Id")


def texts(messages):
    return [message["content"] for message in messages if message["role"] != "system"]


def image_url(colour):
    data = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(data, "png")
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"


def finish(coroutine):
    """On a thread, since the browser tests leave a loop running on this one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def connect(provider, wire_format):
    stored = Provider.objects.create(name="Other", base_url=provider.url)
    return stored.chat_models.create(name="other", wire_format=wire_format, accepts_images=True).name
