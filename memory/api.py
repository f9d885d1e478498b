"""Recall, search and the state of indexing, over REST."""

from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from accounts.authentication import principal_of
from conversations import access
from conversations.api.base import end_user_of
from conversations.api.inputs import ProjectFilter
from conversations.embedding import pipeline
from conversations.models import Scope
from memory import embedding
from memory.models import IndexState
from memory.recall import recall
from memory.search import search
from memory.warmup import warmer
from memory.withheld_search import search_withheld
from providers.embeddings import current_embedder, embedder_status
from runtime.rest import PAGE_LIMIT, validated

QUERY_CHARACTERS = 8000
DEEPEST_OFFSET = 10_000


class ScopeQuery(serializers.Serializer[Any]):
    end_user = serializers.CharField(required=False, allow_blank=True)


class RankedQuery(ScopeQuery):
    project = ProjectFilter(help_text="An id, or `none` for the general memory. Without it, a search spans everything.")
    q = serializers.CharField(max_length=QUERY_CHARACTERS)
    limit = serializers.IntegerField(default=20, min_value=1, help_text=f"More than {PAGE_LIMIT} gives {PAGE_LIMIT}.")

    def validate_limit(self, limit: int) -> int:
        return min(limit, PAGE_LIMIT)


class RecallQuery(RankedQuery):
    context = serializers.CharField(  # type: ignore[assignment]
        default="", allow_blank=True, max_length=1000, help_text="The earlier question that a follow-up leans on."
    )
    explain = serializers.BooleanField(default=False, help_text="Adds `reasons`: what each feature gave the score.")


class SearchQuery(RankedQuery):
    offset = serializers.IntegerField(default=0, min_value=0, max_value=DEEPEST_OFFSET)


class FoundMessage(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    conversation = serializers.CharField()
    title = serializers.CharField()
    seq_id = serializers.IntegerField()
    role = serializers.CharField()
    name = serializers.CharField()
    created_at = serializers.DateTimeField()
    score = serializers.FloatField(help_text="Comparable within one answer only.")


class RecalledMessage(FoundMessage):
    content = serializers.CharField()
    reasons = serializers.DictField(child=serializers.FloatField(), required=False)


class SearchResult(FoundMessage):
    snippet = serializers.CharField(help_text="Plain text.")
    highlights = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()), help_text="[start, end) in code points."
    )


class RecallPage(serializers.Serializer[Any]):
    results = RecalledMessage(many=True)
    next = serializers.URLField(allow_null=True)


class SearchPage(serializers.Serializer[Any]):
    results = SearchResult(many=True)
    next = serializers.URLField(allow_null=True)


class MemoryStatus(serializers.Serializer[Any]):
    messages = serializers.IntegerField()
    unindexed = serializers.IntegerField(help_text="Messages that wait for a vector. Keywords never wait.")
    embedder = serializers.CharField(allow_null=True)
    embedder_state = serializers.CharField(help_text="off, loading, downloading, converting, ready or failed.")
    embedder_progress = serializers.FloatField(help_text="Of the download, from 0 to 1.")
    vector_store = serializers.CharField(help_text="sql or milvus.")
    error = serializers.CharField(allow_null=True, help_text="The code of what holds embedding up.")


class Recall(APIView):
    """Messages in the order in which a turn would consider them, before its relevance cut-off and budget."""

    @extend_schema(parameters=[RecallQuery], responses=RecallPage)
    def get(self, request: Request) -> Response:
        query, scope = _asked(request, RecallQuery)
        user, results = principal_of(request).user, []
        if scope and scope.shares_memory and user.memory_enabled:
            options = {name: query[name] for name in ("limit", "context", "explain")}
            visibility = access.visibility_for_models(principal_of(request), scope, query["project"])
            for each in recall(visibility, query["q"], zone=user.zone, **options):
                reasons = {"reasons": each.reasons} if query["explain"] else {}
                results.append(each.message.as_json() | {"score": round(each.score, 4)} | reasons)
        return Response({"results": results, "next": None})


class Search(APIView):
    """Messages that contain the words, best first. The last word may be half typed."""

    @extend_schema(parameters=[SearchQuery], responses=SearchPage)
    def get(self, request: Request) -> Response:
        query, scope = _asked(request, SearchQuery)
        seen = scope and access.visibility_for_owner(principal_of(request), scope, query["project"])
        found, has_more = search(seen, query["q"], query["limit"], query["offset"]) if seen else ([], False)
        if seen and seen.is_owners and not query["offset"]:
            listed = {each.message.id for each in found}
            found += [each for each in search_withheld(seen, query["q"]) if each.message.id not in listed]
        results = []
        for message, snippet, score in found:
            shown = {"snippet": snippet.text, "highlights": snippet.highlights, "score": round(score, 4)}
            results.append({name: value for name, value in message.as_json().items() if name != "content"} | shown)
        offset = query["offset"] + query["limit"]
        has_more = has_more and offset <= DEEPEST_OFFSET
        following = replace_query_param(request.build_absolute_uri(), "offset", offset) if has_more else None
        return Response({"results": results, "next": following})


class Status(APIView):
    """How far the scope's messages are indexed."""

    @extend_schema(parameters=[ScopeQuery], responses=MemoryStatus)
    def get(self, request: Request) -> Response:
        _query, scope = _asked(request, ScopeQuery)
        embedder, loading = current_embedder(), embedder_status()
        state = "ready" if embedder else loading.state if loading else "loading"
        body = {
            "messages": 0,
            "unindexed": 0,
            "embedder": embedder and embedder.name,
            "embedder_state": state if pipeline.is_wanted() else "off",
            "embedder_progress": 1.0 if embedder else loading.progress if loading else 0.0,
            "vector_store": "milvus" if settings.MILVUS_URI else "sql",
            "error": None,
        }
        if scope:
            warmer.refresh_soon(scope.pk)
            body["messages"] = scope.messages.count()
            body["unindexed"] = embedding.count_unembedded(scope.pk)
            body["error"] = IndexState.objects.filter(scope=scope).values_list("error", flat=True).first() or None
        return Response(body)


def _asked(request: Request, serializer: type[ScopeQuery]) -> tuple[dict[str, Any], Scope | None]:
    query = validated(serializer, request.query_params.dict())
    return query, access.find_scope(principal_of(request), end_user_of(request))
