"""What the REST routes accept, and the shapes of their answers for the schema."""

from typing import Any

from rest_framework import serializers

from conversations.api.inputs import EndUserInput, ProjectFilter, number
from memory.facts.models import MOST_CHARACTERS, Kind, Origin, State
from runtime.rest import PAGE_LIMIT

ALL = "all"


class InProject(EndUserInput):
    project = ProjectFilter(help_text="An id, or `none` for the general memory. Without it, everything.")


class FactQuery(InProject):
    q = serializers.CharField(max_length=2000, allow_blank=True, default="", help_text="Gives one page, best first.")
    status = serializers.ChoiceField([*State.values, ALL], default=State.CURRENT.value)
    kind = serializers.ChoiceField(Kind.values, required=False)
    pinned = serializers.BooleanField(allow_null=True, default=None)
    entity = serializers.CharField(max_length=200, required=False, help_text="A name or an alias from the graph.")
    limit = serializers.IntegerField(min_value=1, default=50, help_text=f"Up to {PAGE_LIMIT}.")
    cursor = serializers.CharField(required=False)


class FactFields(EndUserInput):
    text = serializers.CharField(max_length=MOST_CHARACTERS)
    kind = serializers.ChoiceField(Kind.values, required=False, help_text="Else it is read from the text.")
    pinned = serializers.BooleanField(required=False)
    everywhere = serializers.BooleanField(required=False, help_text="On both sides of every project's boundary.")


class NewFact(FactFields):
    project = number(default=None, allow_null=True)


class FactChange(FactFields):
    text = serializers.CharField(max_length=MOST_CHARACTERS, required=False)
    essential = serializers.BooleanField(required=False)
    status = serializers.ChoiceField([State.CURRENT.value], required=False, help_text="Makes it hold again.")
    conversation = serializers.CharField(
        max_length=128, allow_null=True, required=False, help_text="The one in which it holds, or null for all."
    )


class Merger(InProject):
    entity = serializers.CharField(max_length=300, help_text="Its name in the graph.")
    into = serializers.CharField(max_length=300)


class Split(InProject):
    entity = serializers.CharField(max_length=300, help_text="Its name in the graph.")
    facts = serializers.ListField(child=serializers.IntegerField(), max_length=1000)
    which = serializers.CharField(max_length=40, help_text="What tells the other apart, such as “from the choir”.")


class Shape(serializers.Serializer[Any]):
    pass


class FactSource(Shape):
    conversation = serializers.CharField()
    title = serializers.CharField()
    seq_id = serializers.IntegerField()
    quote = serializers.CharField()
    created_at = serializers.DateTimeField()


class FactEntity(Shape):
    name = serializers.CharField()
    kind = serializers.CharField()
    aliases = serializers.ListField(child=serializers.CharField())
    which = serializers.CharField(required=False, help_text="What tells it from others of its name.")


class FactRelation(Shape):
    subject = serializers.CharField(help_text="Empty for the user, here and in `object`.")
    relation = serializers.CharField()
    object = serializers.CharField()


class Fact(Shape):
    id = serializers.IntegerField()
    text = serializers.CharField()
    kind = serializers.ChoiceField(Kind.values)
    origin = serializers.ChoiceField(Origin.values)
    status = serializers.ChoiceField(State.values)
    pinned = serializers.BooleanField()
    essential = serializers.BooleanField(help_text="In every prompt, like a pinned fact.")
    everywhere = serializers.BooleanField()
    project = serializers.IntegerField(allow_null=True)
    conversation = serializers.CharField(allow_null=True, help_text="Set if it holds only there.")
    entities = FactEntity(many=True)
    relations = FactRelation(many=True)
    valid_from = serializers.DateTimeField()
    valid_until = serializers.DateTimeField(allow_null=True)
    stated_at = serializers.DateTimeField()
    superseded_by = serializers.IntegerField(allow_null=True)
    sources = FactSource(many=True)


class FactList(Shape):
    results = Fact(many=True)
    next = serializers.URLField(allow_null=True)


class GraphEntity(FactEntity):
    facts = serializers.ListField(child=serializers.IntegerField())


class GraphRelation(FactRelation):
    fact = serializers.IntegerField()
    valid_from = serializers.DateTimeField()
    valid_until = serializers.DateTimeField(allow_null=True)


class GraphQuery(InProject):
    history = serializers.BooleanField(default=False, help_text="Adds the relations that have ended.")


class Graph(Shape):
    entities = GraphEntity(many=True, help_text="The first is the user, whose name is empty.")
    relations = GraphRelation(many=True)


class Backlog(Shape):
    messages = serializers.IntegerField(help_text="The user's imported or skipped messages that no model has read.")
    skipped = serializers.IntegerField(help_text="Those of them for which the model gave no usable answer.")
    calls = serializers.IntegerField()
    tokens = serializers.IntegerField(help_text="An estimate.")
    cost = serializers.FloatField(help_text="At the model's prices; 0 if it has none.")
    model = serializers.CharField()
    available = serializers.BooleanField(help_text="False with only the starter model.")
    running = serializers.BooleanField()
    error = serializers.CharField(help_text="Why the run is waiting, or why the last one stopped early.")
