"""Django's middleware that only pages use. A call to the API goes past it."""

from typing import Any

from django.contrib.messages import middleware as messages
from django.contrib.sessions import middleware as sessions
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from accounts.gate import PROGRAM_PATHS


class _ForPages(MiddlewareMixin):
    def __call__(self, request: HttpRequest) -> Any:
        return self.get_response(request) if PROGRAM_PATHS.match(request.path) else super().__call__(request)


class SessionMiddleware(_ForPages, sessions.SessionMiddleware):
    """For the admin, which insists on it, and a single sign-on in progress: logins are not sessions."""


class MessageMiddleware(_ForPages, messages.MessageMiddleware):
    """For the admin's notices."""
