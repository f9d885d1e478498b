"""Each provider's way of failing, turned into a code and words that say what to do."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import orjson
from django.utils.translation import gettext, gettext_noop

from providers.presets import preset_for
from providers.types import Endpoint, ProviderError

ADVICE = {
    "auth": gettext_noop("The provider refused the API key. An administrator needs to check it."),
    "key_unreadable": gettext_noop(
        "The stored API key cannot be used because the site's secret key or the provider's address has changed. "
        "An administrator needs to enter it again."
    ),
    "no_access": gettext_noop(
        "The provider does not let this key use the model. An administrator needs to check its permissions and region."
    ),
    "no_credit": gettext_noop("The provider account is out of credit. An administrator needs to top it up."),
    "rate_limit": gettext_noop("The provider is getting too many requests. Wait a moment, then retry."),
    "context_length": gettext_noop("This is too long for the model. Shorten the message or choose a larger model."),
    "content_filter": gettext_noop("The provider's content filter refused this. Reword the message."),
    "not_found": gettext_noop(
        "The provider does not know this model or address. An administrator needs to check the model's name "
        "and the base URL, which usually ends in /v1."
    ),
    "no_tools": gettext_noop("This model cannot use tools. Choose another model."),
    "bad_request": gettext_noop("The provider refused the request. Choose another model or tell an administrator."),
    "unavailable": gettext_noop("The provider is having trouble. Retry in a moment."),
    "timeout": gettext_noop("The model went silent for too long. Retry, or choose another model."),
    "unreachable": gettext_noop(
        "The provider cannot be reached. Check that it is running and that its base URL is right, then retry."
    ),
    "bad_response": gettext_noop(
        "The answer was not that of an OpenAI-compatible API. An administrator needs to check the base URL, "
        "which usually ends in /v1."
    ),
    "empty": gettext_noop("The provider closed the connection without answering. Retry."),
    "starter_failed": gettext_noop(
        "The starter model could not be set up. Check that the server can reach huggingface.co (or set HF_ENDPOINT "
        "to a mirror) and retry, or connect a provider."
    ),
}
PASSING = {"rate_limit", "unavailable", "unreachable", "empty"}
# For the others the provider's words add nothing, or describe the owner's key or account.
QUOTED = {"bad_request", "not_found", "unavailable", "starter_failed"}

# Zhipu's and Z.ai's, whose words may be in Chinese, and SiliconFlow's. Its 20015 stands for any bad field.
_NUMBERS = {
    **dict.fromkeys(("1113", "1304", "1308", "1309", "1310", "30001"), "no_credit"),
    **dict.fromkeys(("1110", "1112", "1121", "1220", "1311"), "no_access"),
    **dict.fromkeys(("1211", "20012"), "not_found"),
    "1261": "context_length",
    "1301": "content_filter",
}
# Words come before the status, which misleads: llama.cpp gives 500 for a bad prompt, OpenAI 429 for no credit.
_WORDS = {
    "unavailable": r"context size has been exceeded",  # llama.cpp, when calls that each fit have filled it together.
    "context_length": r"context[ _](length|window|size)|range of input length|(prompt|input) is too long"
    r"|input token count.{,40}exceeds|maximum prompt length|exceeded model token limit|prompt exceeds max length"
    r"|max_seq_len|exceed context limit",
    "no_credit": r"insufficient[ _](quota|balance|credits)|arrearage|credit balance|freetieronly|free allocated quota"
    r"|exceeded_current_quota",
    "content_filter": r"content[ _](filter|policy|management policy|exists risk)|data_?inspection_?failed"
    r"|input was flagged",
    "auth": r"api key not valid|invalid[ _]api[ _]key|incorrect api key",
    "no_tools": r"(not support|no endpoints found that support) (tools\b|tool (use|call)|function call)"
    r"|(tool|function) call(s|ing)?\W? (is |are )?not (supported|enabled)|tool choice requires --enable"
    r"|tools param requires --jinja",
    "bad_request": r"jinja|chat template|roles must alternate|system (role|message) (is )?(not supported|must be)"
    r"|image input|failed to load image",
}
_NO_SIGHT = r"image input is not supported|found that support image input|not a multimodal model"
# For an error that comes as an event, with no status of its own.
_KINDS = {r"rate_limit": 429, r"invalid_(request|prompt|image)|image_": 400}
_STATUSES = {
    401: "auth",
    402: "no_credit",
    403: "no_access",
    404: "not_found",
    405: "not_found",
    408: "unavailable",
    409: "unavailable",
    413: "context_length",
    429: "rate_limit",
}


def failure(code: str, detail: str = "", retry_after: float | None = None) -> ProviderError:
    message = gettext(ADVICE[code])
    if detail and code in QUOTED:
        message = f"{message} ({detail[:300]})"
    return ProviderError(code, message, detail, retry_after)


def is_error(body: Any) -> bool:
    return isinstance(body, list) or bool(body.get("error")) or body.get("object", body.get("type")) == "error"


def refusal(endpoint: Endpoint, status: int, body: bytes, headers: Mapping[str, str] | None = None) -> ProviderError:
    """Read an error that came with a failing status, or inside a response whose status was 200."""
    error = _unwrap(without_key(body, endpoint))
    # OpenRouter says only that its provider failed, and gives that one's words apart.
    passed_on = metadata.get("raw") if isinstance(metadata := error.get("metadata"), dict) else None
    detail = " ".join(f"{error.get('message') or error.get('detail') or ''} {passed_on or ''}".split())[:2000]
    kind = f"{error.get('code')} {error.get('type')}".lower()[:200]
    if status == 200:
        by_kind = (status for pattern, status in _KINDS.items() if re.search(pattern, kind))
        status = error["code"] if isinstance(error.get("code"), int) else next(by_kind, 500)
    if preset_for(endpoint.base_url).id.startswith("qwen"):  # There it is the limit on tokens a minute.
        kind = kind.replace("insufficient_quota", "")
    words = f"{detail.lower()} {kind}"
    by_words = (code for code, pattern in _WORDS.items() if re.search(pattern, words))
    code = _NUMBERS.get(str(error.get("code"))) or next(by_words, None) or _STATUSES.get(status)
    code = code or ("unavailable" if status >= 500 else "bad_request")
    return failure(code, detail or f"HTTP {status}", _retry_after(headers or {}))


def is_about_tools(text: str) -> bool:
    return _says(_WORDS["no_tools"], text)


def is_about_sight(text: str) -> bool:
    return _says(_NO_SIGHT, text)


def without_key(body: bytes, endpoint: Endpoint) -> bytes:
    """Some providers quote the key that they refuse. Very short ones are placeholders such as "none"."""
    key = endpoint.api_key or ""
    return body.replace(key.encode(), b"[key]") if len(key) >= 8 else body


def _says(pattern: str, text: str) -> bool:
    """Also where white space is written as an escape, as in the `str` of a request."""
    return bool(re.search(pattern, " ".join(re.sub(r"\\(?:[nrt]|x\w\w|u\w{4})", " ", text).lower().split())))


def _unwrap(body: bytes) -> dict[str, Any]:
    try:
        error = orjson.loads(body)
    except orjson.JSONDecodeError:
        return {} if body.lstrip().startswith(b"<") else {"message": body.decode(errors="replace")}
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error
    return error if isinstance(error, dict) else {"message": error}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    if headers.get("x-should-retry") == "false":
        return float("inf")
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None
