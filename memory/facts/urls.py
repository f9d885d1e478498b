from django.urls import path, re_path

from memory.facts import api, pages

urlpatterns = [
    re_path(r"^memory/?$", pages.memory),
    path("api/memory/facts/", api.Facts.as_view()),
    path("api/memory/facts/<int:id>/", api.OneFact.as_view()),
    path("api/memory/facts/<int:id>/history/", api.FactHistory.as_view()),
    path("api/memory/graph/", api.FactGraph.as_view()),
    path("api/memory/graph/merge/", api.MergeEntities.as_view()),
    path("api/memory/graph/split/", api.SplitEntity.as_view()),
    path("api/memory/distil/", api.Distil.as_view()),
]
