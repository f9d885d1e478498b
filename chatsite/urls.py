from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from chatsite import api_docs, errors, pages
from monitoring.metrics import Metrics

urlpatterns = [
    path("", include("conversations.urls")),
    path("", include("gateway.urls")),
    path("", include("transfer.urls")),
    path("", include("memory.facts.urls")),
    path("", include("memory.urls")),
    path("", include("forgetting.urls")),
    path("", include("knowledge.urls")),
    path("", include("tools.urls")),
    path("", include("accounts.urls")),
    path("sso/", include("accounts.sso.urls")),
    path("", include("siteadmin.provider_api")),
    path("metrics", Metrics.as_view()),
    path("api/schema/", api_docs.schema, name="schema"),
    path("api/docs/", api_docs.page),
    path("", pages.chat),
    re_path(r"^c/(?P<id>[^/]+)/?$", pages.chat),
    path("p/<int:project>", pages.chat),
    re_path(r"^settings/?$", pages.preferences),
    re_path(r"^(?P<mode>login|signup|reset|code)/$", pages.auth),
    path("s/<str:token>", pages.shared),
    path("jsi18n/", pages.script_texts, name="javascript-catalog"),
    path("admin", RedirectView.as_view(url="/admin/")),
    path("admin/", admin.site.urls),
]

handler400, handler404, handler500 = errors.bad_request, errors.not_found, errors.server_error
