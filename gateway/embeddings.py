"""`/v1/embeddings`: the site's embedder, metered."""

import asyncio
import base64
from collections.abc import Awaitable

import numpy as np
from django.conf import settings
from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.views import APIView

from accounts.authentication import principal_of
from accounts.metering import Usage
from gateway import fields, schema
from gateway.fields import invalid, optional, required, unsupported
from gateway.http_responses import Answer, model_failure
from gateway.metering import MeteredCall
from providers.embeddings import Embedder, current_embedder, metered
from providers.tokens import estimate_tokens
from providers.types import Json, ProviderError
from runtime import loops, threads
from runtime.errors import Refusal
from runtime.responses import json_response

# Both are OpenAI's, by which clients size their batches.
MOST_TEXTS = 2048
MOST_TOKENS = 300_000
DEFAULT = "default"
INPUT = {"oneOf": [schema.TEXT, {"type": "array", "items": schema.TEXT, "minItems": 1, "maxItems": MOST_TEXTS}]}


class Embeddings(APIView):
    @schema.route("embeddings", {"model": schema.TEXT, "input": INPUT}, "input")
    def post(self, request: Request) -> HttpResponseBase:
        """Vectors from the embedder that the site's own memory uses. Nothing is stored."""
        body = fields.body_of(request)
        fields.refuse_others(body, ("model", "input", "encoding_format", "dimensions", *fields.END_USER_FIELDS))
        texts, embedder = _texts(body), _embedder(optional(body, "model", str) or DEFAULT)
        if optional(body, "dimensions", int) not in (None, embedder.dimensions):
            raise invalid("dimensions", _("This model's vectors have %(count)d.") % {"count": embedder.dimensions})
        if (encoding := optional(body, "encoding_format", str)) not in (None, "float", "base64"):
            raise unsupported(f"encoding_format: {encoding}")
        call = MeteredCall(principal_of(request), embedder.name, "embedding")

        async def make() -> HttpResponseBase:
            # The work cannot be interrupted, so it outlives a client that hangs up, and is counted when it ends.
            embedding = threads.model_calls.run(_embed, call.begin(), embedder, texts, encoding == "base64")
            return await asyncio.shield(loops.spawn(_counted(call, embedding)))

        return Answer(make, lambda: call.usage or call.settle())


def _texts(body: Json) -> list[str]:
    given = required(body, "input", str, list)
    texts = [given] if isinstance(given, str) else given
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise invalid("input", _("Send texts that are not empty. Token numbers cannot be read."))
    if len(texts) > MOST_TEXTS or estimate_tokens("".join(texts)) > MOST_TOKENS:
        message = _("Send up to %(count)d texts, of %(tokens)d tokens in all.")
        raise Refusal("too_large", message % {"count": MOST_TEXTS, "tokens": MOST_TOKENS}, 413)
    return texts


def _embedder(name: str) -> Embedder:
    if settings.LONGTHREAD_EMBEDDING_MODEL == "off":
        raise Refusal("model_not_found", _("Embeddings are turned off on this site."), 404)
    if (embedder := current_embedder()) is None:
        raise Refusal("unavailable", _("The embedding model is not ready yet. Try again shortly."), 503, 10)
    if name not in (DEFAULT, embedder.name, settings.LONGTHREAD_EMBEDDING_MODEL):
        message = _("This site embeds with “%(name)s” alone. Ask for that, or for “default”.")
        raise Refusal("model_not_found", message % {"name": embedder.name}, 404)
    return embedder


async def _counted(call: MeteredCall[str], work: Awaitable[HttpResponseBase]) -> HttpResponseBase:
    try:
        return await work
    finally:
        await call.settle()


def _embed(usage: Usage, embedder: Embedder, texts: list[str], as_base64: bool) -> HttpResponseBase:
    with metered() as meter:
        try:
            vectors = embedder.embed_whole(texts)
        except ProviderError as error:
            usage.error = error.code
            raise model_failure(error.code, error.message) from None
        finally:
            usage.prompt_tokens = meter.tokens
    data = [
        {"object": "embedding", "index": at, "embedding": _base64(row) if as_base64 else row.tolist()}
        for at, row in enumerate(vectors)
    ]
    tokens = {"prompt_tokens": meter.tokens, "total_tokens": meter.tokens}
    return json_response({"object": "list", "model": embedder.name, "data": data, "usage": tokens})


def _base64(vector: np.ndarray) -> str:
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()
