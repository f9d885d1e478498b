from django.urls import path

from forgetting import api

urlpatterns = [
    path("api/memory/forget/", api.Forget.as_view()),
    path("api/memory/forget/preview/", api.Preview.as_view()),
]
