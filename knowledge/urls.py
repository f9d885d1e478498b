from django.urls import URLPattern, include, path, re_path

from knowledge import pages
from knowledge.api.assistants import CollectionGaps
from knowledge.api.collections import Collections, Groups
from knowledge.api.documents import ChatDocuments, Documents, ProjectDocuments


def _documents(view: type[Documents]) -> list[URLPattern]:
    return [
        path("", view.as_view({"get": "list", "post": "create"})),
        path(
            "<int:pk>/",
            view.as_view({"get": "retrieve", "put": "update", "patch": "partial_update", "delete": "destroy"}),
        ),
        path("<int:pk>/text/", view.as_view({"get": "text"})),
        path("<int:pk>/file/", view.as_view({"get": "download"})),
        path("<int:pk>/retry/", view.as_view({"post": "retry"})),
    ]


urlpatterns = [
    re_path(r"^knowledge/?$", pages.knowledge),
    *Collections.routes("api/collections/"),
    path("api/assistants/<int:pk>/collections/", CollectionGaps.as_view()),
    path("api/collections/groups/", Groups.as_view({"get": "list"})),
    path("api/collections/<int:pk>/search/", Collections.as_view({"get": "search"})),
    path("api/collections/<int:collection>/documents/", include(_documents(Documents))),
    path("api/projects/<int:project>/documents/", include(_documents(ProjectDocuments))),
    path("api/conversations/<str:conversation>/documents/", include(_documents(ChatDocuments))),
]
