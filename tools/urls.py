from django.urls import path

from tools import api

urlpatterns = [
    path("api/tools/", api.ToolGroups.as_view()),
    path("api/tools/servers/<str:name>/secret/", api.Secret.as_view()),
]
