"""/api/memory/facts/, graph/ and distil/."""

from collections.abc import Iterable

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.authentication import principal_of
from conversations import access
from conversations.api.base import end_user_of
from conversations.api.inputs import EndUserInput
from conversations.context.text import one_line
from conversations.models import Scope
from conversations.visibility import Visibility
from memory.facts import queries, relevance, serializers
from memory.facts.actions import edits, entities
from memory.facts.distilling import backlog
from memory.facts.graph import Graph
from memory.facts.index import open_facts
from memory.facts.models import Fact, State
from memory.facts.tasks import distil_backlog
from runtime.errors import not_found
from runtime.fields import unset
from runtime.rest import PAGE_LIMIT, Pages, validated

# The newest of an entity's facts; databases limit the length of `IN (…)`.
MOST_PER_ENTITY = 900


class Facts(APIView):
    @extend_schema(operation_id="memory_facts_list", parameters=[serializers.FactQuery], responses=serializers.FactList)
    def get(self, request: Request) -> Response:
        """The facts that hold now, newest first."""
        query = validated(serializers.FactQuery, request.query_params.dict())
        visibility = _visibility(request, query["project"])
        facts = queries.facts_in(visibility, "" if query["status"] == serializers.ALL else query["status"])
        facts = facts.filter(**{name: query[name] for name in ("kind", "pinned") if query.get(name) is not None})
        if visibility and "entity" in query:
            facts = _about(visibility, query["entity"], facts)
        if visibility and query["q"]:
            found = relevance.search(visibility, query["q"], min(query["limit"], PAGE_LIMIT), facts)
            return Response({"results": _shown(request, found), "next": None})
        pages = Pages()
        return pages.get_paginated_response(_shown(request, pages.paginate_queryset(facts, request) or []))

    @extend_schema(request=serializers.NewFact, responses={201: serializers.Fact})
    def post(self, request: Request) -> Response:
        """Adds a fact, or answers with the one that already says this. Of several in one text, the first."""
        principal, given = principal_of(request), _changes(request, serializers.NewFact)
        scope = access.ensure_scope(principal, end_user_of(request))
        visibility = access.visibility_for_models(principal, scope, given["project"])
        options = {name: given[name] for name in ("kind", "pinned", "everywhere") if name in given}
        fact = edits.remember(scope, given["text"], place=visibility, **options)
        return Response(_shown(request, [fact])[0], status=201)


@extend_schema(parameters=[EndUserInput])
class OneFact(APIView):
    @extend_schema(responses=serializers.Fact)
    def get(self, request: Request, id: int) -> Response:
        return Response(_shown(request, [_fact(request, id)])[0])

    @extend_schema(request=serializers.FactChange, responses=serializers.Fact)
    def patch(self, request: Request, id: int) -> Response:
        """After a change of `text`, the old wording's messages are no longer recalled or learned from."""
        scope, changes = _fact(request, id).scope, _changes(request, serializers.FactChange)
        return Response(_shown(request, [edits.correct(scope, id, changes)])[0])

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: int) -> Response:
        """Its messages are no longer recalled or learned from, and a fact that it had superseded holds again."""
        edits.forget(_fact(request, id).scope, id)
        return Response(status=204)


class FactHistory(APIView):
    @extend_schema(parameters=[EndUserInput], responses=serializers.FactList)
    def get(self, request: Request, id: int) -> Response:
        """The fact, those that it replaced and those that replaced it, newest first."""
        fact = _fact(request, id)
        history = queries.history_of(fact, access.visibility_for_owner(principal_of(request), fact.scope))
        return Response({"results": _shown(request, history), "next": None})


class FactGraph(APIView):
    @extend_schema(parameters=[serializers.GraphQuery], responses=serializers.Graph)
    def get(self, request: Request) -> Response:
        """The entities that facts name, and the dated relations between them."""
        query = validated(serializers.GraphQuery, request.query_params.dict())
        history, visibility = query["history"], _visibility(request, query["project"])
        stated = queries.facts_in(visibility, "").filter(unset("conversation")).select_related(None).order_by("pk")
        facts = stated.filter(status__in=[State.CURRENT, *[State.SUPERSEDED] * history]).in_bulk()
        graph = Graph(facts.values())
        relations = [
            {
                "subject": graph.entities[edge.subject].label,
                "relation": edge.relation,
                "object": graph.entities[edge.object].label,
                "fact": edge.fact,
                "valid_from": facts[edge.fact].valid_from,
                "valid_until": facts[edge.fact].valid_until,
            }
            for edge in graph.edges
        ]
        shown = [
            {"name": each.label, "kind": each.kind, "aliases": each.aliases, "facts": each.facts}
            for each in graph.entities.values()
        ]
        return Response({"entities": shown, "relations": relations})


class MergeEntities(APIView):
    @extend_schema(request=serializers.Merger, responses={204: None})
    def post(self, request: Request) -> Response:
        """Says that two entities are one."""
        given = validated(serializers.Merger, request.data)
        entities.merge(_graph_to_change(request, given["project"]), given["entity"], given["into"])
        return Response(status=204)


class SplitEntity(APIView):
    @extend_schema(request=serializers.Split, responses={204: None})
    def post(self, request: Request) -> Response:
        """Says that some of an entity's facts are about another of the same name."""
        given = validated(serializers.Split, request.data)
        entities.split(
            _graph_to_change(request, given["project"]), given["entity"], given["facts"], one_line(given["which"])
        )
        return Response(status=204)


@extend_schema(parameters=[EndUserInput], request=None, responses={200: serializers.Backlog})
class Distil(APIView):
    def get(self, request: Request) -> Response:
        """An estimate for having a model read imported or skipped messages for facts, which nothing does unasked."""
        return Response(backlog.describe(_scope(request)))

    def post(self, request: Request) -> Response:
        """Starts reading."""
        if scope := _scope(request):
            backlog.start(scope)
            distil_backlog.enqueue(scope.pk)
        return self.get(request)

    def delete(self, request: Request) -> Response:
        """Stops reading. What has been learned stays."""
        if scope := _scope(request):
            backlog.stop(scope)
        return self.get(request)


def _scope(request: Request) -> Scope | None:
    return access.find_scope(principal_of(request), end_user_of(request))


def _graph_to_change(request: Request, project_id: int | None) -> Visibility:
    access.require_whole_scope(principal_of(request))
    if (visibility := _visibility(request, project_id)) is None:
        raise not_found()
    return visibility


def _visibility(request: Request, project_id: int | None) -> Visibility | None:
    scope = _scope(request)
    return access.visibility_for_owner(principal_of(request), scope, project_id) if scope else None


def _shown(request: Request, facts: Iterable[Fact]) -> list[queries.Json]:
    principal = principal_of(request)
    return queries.present(facts, access.conversations_in(principal) if principal.only_project else None)


def _changes(request: Request, serializer: type[serializers.FactFields]) -> queries.Json:
    if (given := validated(serializer, request.data)).get("everywhere"):
        access.require_whole_scope(principal_of(request))
    return given


def _fact(request: Request, fact_id: int) -> Fact:
    """Like a conversation, it is found by its id alone; an `end_user`, if given, must be its own."""
    fact = Fact.objects.select_related("scope", "conversation").filter(pk=fact_id).first()
    if fact is None or not access.reaches(principal_of(request), fact.scope):
        raise not_found()
    if principal_of(request).only_project not in (None, fact.project_id):
        raise not_found()
    if fact.everywhere and request.method not in SAFE_METHODS:  # Its words reach every other chat.
        access.require_whole_scope(principal_of(request))
    if end_user_of(request) not in ("", fact.scope.end_user):
        raise not_found()
    return fact


def _about(visibility: Visibility, name: str, facts: QuerySet[Fact]) -> QuerySet[Fact]:
    with open_facts(visibility) as index:
        key = (graph := index.links.graph).find(name)
        return facts.filter(pk__in=index.about(graph.entities[key])[-MOST_PER_ENTITY:] if key else [])
