"""A reply's steps: reading one whole, answering one that waits, and the files that one made."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from conversations import toolbox
from conversations.actions import steps
from conversations.api import inputs, outputs
from conversations.api.base import conversation_of
from conversations.payloads import step_json
from runtime.errors import not_found
from runtime.rest import validated


@extend_schema(parameters=[inputs.EndUserInput], responses=outputs.StepOutput)
class OneStep(APIView):
    def get(self, request: Request, id: str, seq_id: int, step_id: int) -> Response:
        """With its whole result."""
        conversation = conversation_of(request, id)
        step = conversation.steps.defer("file_texts").get(reply__seq_id=seq_id, number=step_id)
        return Response(step_json(step, toolbox.result_of(toolbox.caller_in(conversation), step), is_whole=True))

    @extend_schema(request=inputs.AnswerInput)
    def post(self, request: Request, id: str, seq_id: int, step_id: int) -> Response:
        """Approves or denies a step that is waiting."""
        conversation, given = conversation_of(request, id), validated(inputs.AnswerInput, request.data)
        step = steps.answer(conversation, seq_id, step_id, given["approve"], given["always"])
        return Response(step_json(step, step.result))


class StepFile(APIView):
    @extend_schema(parameters=[inputs.EndUserInput], responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request, id: str, seq_id: int, step_id: int, name: str) -> HttpResponse:
        """A file that the model's code saved. A chart is a Vega-Lite specification, whose name ends in `.vl.json`."""
        step = conversation_of(request, id).steps.get(reply__seq_id=seq_id, number=step_id)
        if (text := dict(zip(step.file_names, step.file_texts, strict=True)).get(name)) is None:
            raise not_found()
        # Excel reads a CSV file as UTF-8 only if it begins with the mark.
        body = text.encode("utf-8-sig" if name.endswith(".csv") else "utf-8")
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        return HttpResponse(body, content_type="text/plain; charset=utf-8", headers=headers)
