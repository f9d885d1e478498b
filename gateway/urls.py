from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from gateway.anthropic import views as anthropic
from gateway.chat import views as chat
from gateway.embeddings import Embeddings
from gateway.fields import unsupported
from gateway.responses import conversations
from gateway.responses import views as responses
from runtime.responses import refusal_response


@csrf_exempt
def other_route(request: HttpRequest) -> HttpResponse:
    return refusal_response(unsupported(request.path), request.path)


urlpatterns = [
    path("v1/chat/completions", chat.ChatCompletions.as_view()),
    path("v1/messages", anthropic.Messages.as_view()),
    path("v1/messages/count_tokens", anthropic.CountTokens.as_view()),
    path("v1/embeddings", Embeddings.as_view()),
    path("v1/models", chat.Models.as_view()),
    path("v1/models/<path:name>", chat.OneModel.as_view()),
    re_path(r"^v1/responses/(?:compact|input_tokens)$", other_route),
    path("v1/responses", responses.Responses.as_view()),
    path("v1/responses/<str:id>", responses.OneResponse.as_view()),
    path("v1/responses/<str:id>/cancel", responses.Cancel.as_view()),
    path("v1/responses/<str:id>/input_items", responses.InputItems.as_view()),
    path("v1/conversations", conversations.Conversations.as_view()),
    path("v1/conversations/<str:id>", conversations.OneConversation.as_view()),
    path("v1/conversations/<str:id>/items", conversations.Items.as_view()),
    path("v1/conversations/<str:id>/items/<str:item_id>", conversations.OneItem.as_view()),
    re_path(r"^v1/(?:completions|moderations|audio|images|files|batches|messages|vector_stores)\b", other_route),
    path("", include("gateway.oauth.urls")),
]
