"""The pages. Each carries what its scripts first need, so that it shows without another request."""

from contextlib import suppress

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe
from rest_framework.request import Request

from accounts import logins, signup, two_factor
from accounts.pages import render_page, signed_in_page
from accounts.principal import Principal
from accounts.sso.button import sign_on_button
from chatsite import static_files
from chatsite.templatetags.script_texts import catalogue, script_texts_url
from conversations import access
from conversations.actions import share_readers
from conversations.api.conversations import detail_json, list_conversations
from conversations.api.messages import page_json
from conversations.api.projects import project_json
from conversations.models import GENERAL
from conversations.payloads import Json, conversation_json
from runtime.errors import Refusal
from siteadmin import provider_api

# About a screenful: the page asks for more once it has drawn these.
FIRST_MESSAGES = 12


@signed_in_page
def chat(request: HttpRequest, principal: Principal, id: str = "", project: int = 0) -> HttpResponse:
    listing = Request(request)
    listing.auth = principal
    pinned = access.conversations_in(principal).filter(pinned=True, archived=False, temporary=False)
    boot: Json = {
        "conversations": list_conversations(listing, {"archived": False, "project": GENERAL}),
        "projects": list(map(project_json, access.projects_in(principal))),
        "pinned": list(map(conversation_json, pinned)),
        "models": provider_api.offer(),
        "conversation": None,
        "messages": None,
    }
    with suppress(Refusal):  # The page itself says that the chat is not there.
        if id:
            conversation, seq = access.get_conversation(principal, id), request.GET.get("m", "")
            query = {"limit": FIRST_MESSAGES, **({"around": int(seq)} if seq.isdecimal() and len(seq) < 10 else {})}
            url = request.build_absolute_uri(f"/api/conversations/{id}/messages/")
            boot |= {"conversation": detail_json(conversation), "messages": page_json(conversation, query, url)}
    return render_page(request, "chat.html", boot)


@signed_in_page
def preferences(request: HttpRequest, principal: Principal) -> HttpResponse:
    boot = {"has_password": principal.user.has_usable_password(), "sso": sign_on_button()}
    return render_page(request, "settings.html", boot)


@require_safe
def auth(request: HttpRequest, mode: str) -> HttpResponse:
    wanted = request.GET.get("next", "")
    wanted = wanted if wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None) else ""
    if mode == "login" and request.user.is_authenticated:
        return HttpResponseRedirect(wanted or "/")
    if mode == "code":
        if (user := logins.waiting_user(request)) is None:
            return redirect_to_login(wanted or "/")
        return render_page(request, "auth.html", {"mode": mode if two_factor.is_on(user) else "set_up", "next": wanted})
    token = request.GET.get("invite" if mode == "signup" else "token", "")
    invite = signup.usable_invite(token) if mode == "signup" else None
    boot = {
        "mode": mode,
        "signup": settings.LONGTHREAD_SIGNUP,
        "token": token,
        "token_valid": bool(invite or (mode == "reset" and signup.user_to_reset(token))),
        "first_admin": bool(invite and invite.first_admin),
        "needs_admin": mode == "login" and signup.awaits_first_admin(),
        "next": wanted,
        "sso": None if mode == "reset" else sign_on_button(wanted, token if invite else ""),
    }
    return render_page(request, "auth.html", boot)


@require_safe
def shared(request: HttpRequest, token: str) -> HttpResponse:
    if (share := share_readers.live_share(token)) is None:
        raise Http404
    if share.members_only and not request.user.is_authenticated:
        return redirect_to_login(request.path)
    return render_page(request, "share.html", {"token": token, **share_readers.snapshot_of(share)._asdict()})


@require_safe
@gzip_page
@cache_control(private=True)  # The answer may carry renewed login cookies.
def script_texts(request: HttpRequest) -> HttpResponse:
    language = request.GET.get("language", "")
    language = language if language in dict(settings.LANGUAGES) else settings.LANGUAGE_CODE
    keeping = static_files.keeping(request.get_full_path() == script_texts_url(language))
    return HttpResponse(catalogue(language), "text/javascript; charset=utf-8", headers={"Cache-Control": keeping})
