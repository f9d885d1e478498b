"""Headers that every answer carries."""

from django.http import HttpRequest, HttpResponseBase

from runtime.responses import View

# Style attributes stay allowed: KaTeX lays out maths with them.
POLICY = "; ".join(
    [
        "default-src 'self'",
        "img-src 'self' data: blob:",
        "style-src-attr 'unsafe-inline'",
        "object-src 'none'",
        "base-uri 'none'",
        "form-action 'self'",
        "frame-ancestors 'none'",
    ]
)
# A worker is bound by the policy of its own script, not by the page's.
STATIC_POLICY = "default-src 'none'; script-src 'self'"
# What a model's HTML may do: run, with no origin, and so no cookies, and with nothing to load or to go to.
PREVIEW_HEADERS = {
    "Content-Security-Policy": "; ".join(
        [
            "sandbox allow-scripts allow-forms allow-modals",
            "default-src 'none'",
            "script-src 'unsafe-inline' 'unsafe-eval'",
            "style-src 'unsafe-inline'",
            *(f"{kind}-src data: blob:" for kind in ("img", "font", "media")),
            "require-trusted-types-for 'script'",
            "trusted-types default",
            "base-uri 'none'",
            "form-action 'none'",
            "frame-ancestors 'self'",
        ]
    ),
    # These reach what that policy does not: WebRTC, and looking up or connecting to a host ahead of need.
    "Connection-Allowlist": "()",
    "X-DNS-Prefetch-Control": "off",
}


def protect(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        request.get_host()  # Refuses a name that is not ours.
        response = get_response(request)
        # Browsers hold a form's redirects to `form-action` too, and OAuth's consent ends in one to the app.
        leaves = getattr(response, "form_leaves_site", False)
        response.setdefault("Content-Security-Policy", POLICY.replace("form-action 'self'; ", "") if leaves else POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    return middleware
