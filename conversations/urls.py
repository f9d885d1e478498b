from django.urls import URLPattern, URLResolver, include, path

from conversations.api import (
    assistants,
    attachments,
    conversations,
    end_users,
    messages,
    projects,
    shares,
    steps,
    turns,
)
from conversations.api.saved_prompts import SavedPrompts

_message = [
    path("", messages.OneMessage.as_view()),
    path("select/", messages.Select.as_view()),
    path("erase/", messages.Erase.as_view()),
    path("release/", messages.Release.as_view()),
    path("sources/", messages.Sources.as_view()),
    path("prompt/", messages.Seen.as_view()),
    path("steps/<int:step_id>/", steps.OneStep.as_view()),
    path("steps/<int:step_id>/files/<str:name>/", steps.StepFile.as_view()),
    path("regenerate/", turns.Regenerate.as_view()),
    path("continue/", turns.Continue.as_view()),
]
_conversation: list[URLPattern | URLResolver] = [
    path("", conversations.OneConversation.as_view()),
    path("messages/", messages.Messages.as_view()),
    path("messages/<int:seq_id>/", include(_message)),
    path("turns/", turns.Turns.as_view()),
    path("stop/", turns.Stop.as_view()),
    path("context/", turns.Context.as_view()),
    path("shares/", shares.Shares.as_view()),
    path("shares/<int:share_id>/", shares.OneShare.as_view()),
]

urlpatterns = [
    path("api/conversations/", conversations.Conversations.as_view()),
    path("api/conversations/<str:id>/", include(_conversation)),
    path("api/projects/", projects.Projects.as_view()),
    path("api/projects/move/", projects.Move.as_view()),
    path("api/projects/<int:pk>/", projects.OneProject.as_view()),
    path("api/tags/", conversations.Tags.as_view()),
    path("api/shares/<str:token>/continue/", shares.ContinueShared.as_view()),
    *assistants.Assistants.routes("api/assistants/"),
    *SavedPrompts.routes("api/prompts/"),
    path("api/attachments/", attachments.Attachments.as_view()),
    path("api/attachments/<uuid:id>/", attachments.OneAttachment.as_view()),
    path("api/end-users/", end_users.EndUsers.as_view()),
    path("api/end-users/<path:end_user>/", end_users.OneEndUser.as_view()),
]
