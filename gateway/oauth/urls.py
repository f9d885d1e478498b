from django.urls import path

from accounts.gate import MCP_METADATA_PATH
from gateway.oauth import api, views

urlpatterns = [
    path(MCP_METADATA_PATH[1:], views.resource_metadata),
    path(f"{MCP_METADATA_PATH[1:]}/mcp", views.resource_metadata),
    path(".well-known/oauth-authorization-server", views.server_metadata),
    path("oauth/register", views.register),
    path("oauth/authorize", views.authorize),
    path("oauth/token", views.token),
    path("oauth/revoke", views.revoke),
    path("api/grants/", api.Grants.as_view({"get": "list"})),
    path("api/grants/<int:pk>/", api.Grants.as_view({"delete": "destroy"})),
]
