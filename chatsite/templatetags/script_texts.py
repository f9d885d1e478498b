"""The translations that the pages' scripts use, at an address that changes when they do."""

import hashlib
from functools import cache

from django import template
from django.http import HttpRequest
from django.urls import reverse
from django.utils import translation
from django.views.i18n import JavaScriptCatalog

register = template.Library()


@cache
def catalogue(language: str) -> bytes:
    with translation.override(language):
        return JavaScriptCatalog().get(HttpRequest(), packages=None).content


@register.simple_tag
def script_texts_url(language: str) -> str:
    version = hashlib.sha256(catalogue(language)).hexdigest()[:10]
    return f"{reverse('javascript-catalog')}?language={language}&version={version}"
