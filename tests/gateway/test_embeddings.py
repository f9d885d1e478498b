import numpy as np
import openai
import pytest
from openai.types import CreateEmbeddingResponse

from accounts.models import UsageRecord

pytestmark = pytest.mark.once


def vectors(answer):
    return np.array([row.embedding for row in answer.data])


def test_the_built_in_model_embeds_all_of_a_long_text(sdk, real_embedder):
    create, opening = sdk().embeddings.create, "The minutes of the meeting were read and approved. " * 15
    texts = ["我养了一只猫", opening, opening + "My cat purrs and chases mice. " * 30]
    answer = create(model="default", input=texts)
    cat, dull, with_cat = vectors(answer)
    assert cat @ real_embedder.embed_query(texts[0]) > 0.99 and cat @ with_cat > cat @ dull + 0.2
    as_floats = create(model=answer.model, input=texts, encoding_format="float")
    assert np.allclose(vectors(CreateEmbeddingResponse.model_validate(as_floats.to_dict())), vectors(answer), atol=1e-6)
    assert UsageRecord.objects.first().prompt_tokens == answer.usage.total_tokens > 500


def test_a_provider_gets_the_whole_text_within_the_keys_quota(sdk, provider, word_embedder):
    client, text = sdk(daily_tokens=1000), "word " * 1500 + "end"
    assert client.embeddings.create(model="default", input=text).usage.total_tokens == 1501
    assert provider.embedding_requests[-1]["input"] == [text]
    assert list(UsageRecord.objects.values_list("purpose", "key")) == [("embedding", client.caller.key_id)]
    with pytest.raises(openai.RateLimitError):
        client.embeddings.create(model="default", input="more")


def test_what_cannot_be_embedded_is_explained(alice, provider, word_embedder, settings):
    caller = alice.with_key()
    for odd, status, words in [
        ({"input": [[1, 2]]}, 400, "Token numbers"),
        ({"input": ["a", " "]}, 400, "not empty"),
        ({"input": ["a"] * 2049}, 413, "2048"),
        ({"dimensions": 8}, 400, "32"),
        ({"model": "text-embedding-3-small"}, 404, "fake-embedder"),
    ]:
        assert words in caller.post("/v1/embeddings", {"input": "a", **odd}, status)["error"]["message"]
    provider.api_key = "another"
    caller.post("/v1/embeddings", {"input": "a"}, 502)
    settings.LONGTHREAD_EMBEDDING_MODEL = "off"
    assert "turned off" in caller.post("/v1/embeddings", {"input": "a"}, 404)["error"]["message"]
