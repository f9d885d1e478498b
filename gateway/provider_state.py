"""What a provider needs back with a tool's result, such as a signature, packed for a client to hand back untouched."""

from contextlib import suppress

from django.core import signing

from providers.types import Json


def packed(calls: list[Json], reasoning: str = "") -> str:
    """Empty if there is nothing to carry. `reasoning` is for a client that is not shown it."""
    extras = {call["id"]: call["extra_content"] for call in calls if call.get("extra_content")}
    if not (extras or (calls and reasoning)):
        return ""
    return signing.Signer(salt=__name__).sign_object([extras, reasoning], compress=True)


def unpacked(text: object) -> tuple[Json, str]:
    """The extras by call id, and the reasoning."""
    with suppress(signing.BadSignature):  # From another server, where the client's history began.
        if isinstance(text, str):
            return tuple(signing.Signer(salt=__name__).unsign_object(text))
    return {}, ""


def restore(calls: list[Json], extras: Json) -> None:
    for call in calls:
        if call["id"] in extras:
            call["extra_content"] = extras[call["id"]]
