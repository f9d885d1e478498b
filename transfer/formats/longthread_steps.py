"""A reply's steps in Longthread's own format. What they quote travels with the reply's citations."""

from typing import Any

from rest_framework import serializers

from conversations import limits
from conversations.api import inputs
from conversations.models import UNFINISHED, StepStatus
from transfer.formats.longthread_fields import Time

MOST_STEPS = 2000


class StepRecord(inputs.Input):
    number = inputs.number()
    round = inputs.number(default=0)
    tool = inputs.exact_text(200, default="")
    arguments = inputs.exact_text(limits.MESSAGE_BYTES, default="")
    status = serializers.ChoiceField(StepStatus.values)
    result = inputs.exact_text(limits.MESSAGE_BYTES, default="")
    is_foreign = serializers.BooleanField(default=False)
    is_withheld = serializers.BooleanField(default=False)
    file_names = serializers.ListField(
        child=serializers.RegexField(r"\A[\w. -]{1,100}\Z"), max_length=100, default=list
    )
    file_texts = serializers.ListField(child=inputs.exact_text(), max_length=100, default=list)
    created_at = Time()

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        if len(given["file_names"]) != len(given["file_texts"]):
            raise serializers.ValidationError("file_texts")
        return given | ({"status": StepStatus.FAILED.value} if given["status"] in UNFINISHED else {})


FIELDS = tuple(StepRecord().fields)
STEPS = {"steps": serializers.ListField(child=StepRecord(), max_length=MOST_STEPS)}
