"""The shapes of answers, for the OpenAPI schema. `presenting.py` makes them, and a test holds the two together."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from conversations.models import Role, Status, StepStatus


class Output(s.Serializer[Any]):
    pass


class Listing(Output):
    next = s.URLField(allow_null=True)


class ConversationOutput(Output):
    id = s.CharField()
    title = s.CharField()
    tags = s.ListField(child=s.CharField())
    metadata = s.DictField()
    end_user = s.CharField()
    remember = s.BooleanField()
    temporary = s.BooleanField()
    pinned = s.BooleanField()
    archived = s.BooleanField()
    model = s.CharField()
    assistant = s.IntegerField(allow_null=True)
    reasoning_effort = s.CharField(allow_null=True)
    project = s.IntegerField(allow_null=True)
    strategy = s.CharField()
    window_turns = s.IntegerField(allow_null=True)
    collections = s.ListField(child=s.IntegerField())
    tools = s.ListField(child=s.CharField(), allow_null=True, help_text="Null in one that was imported.")
    has_documents = s.BooleanField(help_text="Files have been added to it.")
    ttl_seconds = s.IntegerField(allow_null=True)
    expires_at = s.DateTimeField(allow_null=True)
    last_seq = s.IntegerField()
    created_at = s.DateTimeField()
    updated_at = s.DateTimeField()


class ConversationDetailOutput(ConversationOutput):
    summary = s.CharField()
    summarized_until = s.IntegerField()


class ConversationList(Listing):
    results = ConversationOutput(many=True)


class ObjectList(Listing):
    results = s.ListField(child=s.DictField())


class ImageOutput(Output):
    id = s.UUIDField(allow_null=True)
    name = s.CharField()
    url = s.CharField()


class FileOutput(Output):
    id = s.IntegerField()
    name = s.CharField()


class CoverageOutput(Output):
    kind = s.ChoiceField(["file", "pin", "pasted"])
    id = s.IntegerField(help_text="The document's or the message's.")
    seq_id = s.IntegerField(required=False)
    title = s.CharField()
    share = s.FloatField(help_text="How much of it the model was given, from 0 to 1.")


class StepOutput(Output):
    id = s.IntegerField()
    tool = s.CharField()
    arguments = s.JSONField(help_text="An object, unless the model wrote something else.")
    status = s.ChoiceField(StepStatus.values)
    result = s.CharField()
    has_more = s.BooleanField(help_text="The result is cut here, and the step's own route has it whole.")
    withheld = s.BooleanField(help_text="No model is shown it any more.")
    files = s.ListField(child=s.CharField(), help_text="The names of the charts and files that it made.")


class MessageOutput(Output):
    id = s.IntegerField()
    conversation = s.CharField()
    seq_id = s.IntegerField()
    parent = s.IntegerField(allow_null=True, help_text="The seq_id of the message before it.")  # type: ignore[assignment]
    siblings = s.ListField(child=s.IntegerField(), help_text="The seq_id of each of its versions.")
    role = s.ChoiceField(Role.values)
    name = s.CharField()
    content = s.CharField()
    withheld = s.ListField(
        child=s.ListField(child=s.IntegerField()), help_text="[start, end) of what no model is shown."
    )
    reasoning = s.CharField()
    status = s.ChoiceField(Status.values)
    finish_reason = s.CharField()
    stop_sequence = s.CharField(allow_null=True)
    error = s.DictField(allow_null=True)
    importance_score = s.FloatField()
    pinned = s.BooleanField()
    rating = s.IntegerField(allow_null=True)
    rating_comment = s.CharField()
    model = s.CharField()
    usage = s.DictField(allow_null=True)
    attachments = ImageOutput(many=True)
    documents = FileOutput(many=True)
    coverage = CoverageOutput(many=True)
    sources = s.ListField(child=s.DictField())
    proposal = s.DictField(allow_null=True, help_text="`items`, if the user asked to forget something.")
    failed_sources = s.ListField(child=s.CharField())
    left_out = s.ListField(child=s.CharField(), help_text="Any of images, messages and reasoning_effort.")
    steps = StepOutput(many=True)
    tool_calls = s.ListField(child=s.DictField())
    tool_call_id = s.CharField()
    metadata = s.DictField()
    client_id = s.CharField(allow_null=True)
    created_at = s.DateTimeField()
    stored_at = s.DateTimeField()


@extend_schema_field(
    {"anyOf": [{"$ref": "#/components/schemas/MessageOutput"}, {"type": "object"}, {"type": "string"}]}
)
class MessageInAnyShape(s.JSONField):
    pass


class MessagePage(Listing):
    results = s.ListField(child=MessageInAnyShape(), help_text="Messages, or what `as` has made of them.")
    has_older = s.BooleanField()
    has_newer = s.BooleanField()
    system = s.CharField(required=False, help_text="With as=anthropic.")
    text = s.CharField(required=False, help_text="With as=text.")


class TurnOutput(Output):
    message = MessageOutput(allow_null=True)
    reply = MessageOutput()


class ContextOutput(Output):
    messages = s.ListField(child=s.DictField())
    sources = s.ListField(child=s.DictField())
    coverage = CoverageOutput(many=True)
    tokens = s.IntegerField()


class SeenMessageOutput(Output):
    seq_id = s.IntegerField()
    role = s.CharField()
    content = s.CharField()
    importance_score = s.FloatField()
    digested = s.BooleanField()


class SeenOutput(Output):
    summary = s.CharField()
    summarized_until = s.IntegerField()
    notes = SeenMessageOutput(many=True)
    window = SeenMessageOutput(many=True)
    tokens = s.IntegerField()
    parts = s.DictField(child=s.IntegerField(), help_text="The tokens that each part of the prompt took.")
    coverage = CoverageOutput(many=True)
    budget = s.IntegerField()
    model = s.CharField()
    strategy = s.CharField()
    warnings = s.ListField(child=s.CharField())


class ShareOutput(Output):
    id = s.IntegerField()
    url = s.CharField()
    members_only = s.BooleanField()
    expires_at = s.DateTimeField(allow_null=True)
    created_at = s.DateTimeField()


class ShareList(Listing):
    results = ShareOutput(many=True)
