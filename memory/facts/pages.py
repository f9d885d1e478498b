from django.http import HttpRequest, HttpResponse

from accounts.pages import render_page, signed_in_page
from accounts.principal import Principal
from conversations import access
from providers import catalog


@signed_in_page
def memory(request: HttpRequest, principal: Principal) -> HttpResponse:
    projects = list(access.projects_in(principal).order_by("name").values("id", "name"))
    boot = {"distils": not catalog.utility_model().is_starter, "projects": projects}
    return render_page(request, "facts/page.html", boot)
