"""Signing in, keys and settings."""

import uuid
from contextlib import suppress
from typing import Any

import pyotp

from benchmarks.harness.server import PASSWORD, Client
from benchmarks.routes.visitor import Visitor

RESET_LINK = (
    "from accounts import models, signup; print(signup.password_reset_path(models.User.objects.get(username={!r})))"
)


def profile(visitor: Visitor) -> None:
    visitor.call("GET /healthz")
    visitor.call("GET /api/auth/me/")
    visitor.call("PATCH /api/auth/me/", json={"custom_instructions": visitor.question()})
    visitor.call("POST /api/auth/refresh/")
    visitor.call("GET /api/usage/")
    key = visitor.call("POST /api/keys/", json={"name": visitor.name()}).json()
    visitor.call("GET /api/keys/")
    visitor.call("PATCH /api/keys/{id}/", key["id"], json={"assistants": []})
    visitor.call("DELETE /api/keys/{id}/", key["id"])
    visitor.server.sign_in(visitor.username)
    other = next(device for device in visitor.call("GET /api/devices/").json()["results"] if not device["current"])
    visitor.call("DELETE /api/devices/{id}/", other["id"])


def life_of_an_account(visitor: Visitor) -> None:
    guest, credentials = Client(visitor.server.url), {"username": uuid.uuid4().hex, "password": PASSWORD}

    def post(action: str, **body: object) -> Any:
        headers = {"X-CSRFToken": guest.cookies["csrftoken"]}
        answer = visitor.call(f"POST /api/auth/{action}/", by=guest, json=body, headers=headers)
        return answer.json() if answer.content else None

    for page in ("login", "signup", "reset", "code"):
        visitor.call(f"GET /{page}/", by=guest)
    visitor.call("GET /api/auth/csrf/", by=guest)
    post("register", **credentials)
    post("logout")
    post("login", **credentials)
    secret = post("two-factor/secret")["secret"]
    codes = post("two-factor", secret=secret, code=pyotp.TOTP(secret).now(), password=PASSWORD)["recovery_codes"]
    visitor.call("GET /api/auth/two-factor/", by=guest)
    post("logout")
    with suppress(RuntimeError):  # It answers `code_required`.
        post("login", **credentials)
    post("code", code=codes[0])
    codes = post("two-factor/recovery-codes", password=PASSWORD, current_code=codes[1])["recovery_codes"]
    post("two-factor/off", password=PASSWORD, current_code=codes[0])
    post("password", current_password=PASSWORD, password=PASSWORD + "!")
    link = visitor.server.evaluate(RESET_LINK.format(credentials["username"]))
    post("reset", token=link.strip().partition("token=")[2], password=PASSWORD)
    post("delete", password=PASSWORD)
    post("deleted", tickets=[])
