"""Which model answers: the environment's, else the stored default, else the starter.

Each function makes at most one query and never uses the network.
"""

from dataclasses import replace

from django.conf import settings
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from providers import discovery, environment, starter
from providers.models import ChatModel
from providers.presets import preset_for
from providers.types import Json, Listing, ModelSpec, UnknownModel
from runtime.prepared import Prepared

MOST_REPLY_ROOM = 8192


def chat_model(name: str = "") -> ModelSpec:
    if name == starter.NAME:  # It is only a stand-in, so its conversations move on once there is a provider.
        name = ""
    if name in ("", settings.LONGTHREAD_MODEL) and (model := _from_environment(settings.LONGTHREAD_MODEL)):
        return model
    rows = _stored.all()
    if not name:
        return stored_model(rows[0]) if rows else starter.spec()
    for row in rows:
        if row.name == name:
            return stored_model(row)
    message = _("The model “%(name)s” is not available. Choose another one.") % {"name": name[:200]}
    raise UnknownModel("unknown_model", message)


def utility_model(chat: ModelSpec | None = None) -> ModelSpec:
    """The model for titles, summaries and facts: the one set aside for them, else `chat`, else the default."""
    if model := _from_environment(settings.LONGTHREAD_UTILITY_MODEL):
        return model
    rows = _stored.all()
    chosen = next((row for row in rows if row.is_utility), None)
    return stored_model(chosen) if chosen else chat or _on_offer(rows)[0]


def available_models() -> list[ModelSpec]:
    """Never empty, and the default comes first."""
    return _on_offer(_stored.all())


def note_lack(model: ModelSpec, ability: str) -> None:
    """The environment's model has no row, so each process finds out for itself."""
    lack: Json = {ability: False}
    if model.endpoint == environment.endpoint():
        listings = discovery.reported.setdefault(model.endpoint, {})
        listings[model.name] = replace(listings.get(model.name) or Listing(), **lack)
    ChatModel.objects.filter(name=model.name, provider__base_url=model.endpoint.base_url).update(**lack)


def _on_offer(rows: list[ChatModel]) -> list[ModelSpec]:
    models = [stored_model(row) for row in rows]
    if first := _from_environment(settings.LONGTHREAD_MODEL):
        models = [first, *(model for model in models if model.name != first.name)]
    return models or [starter.spec()]


@Prepared
def _stored() -> QuerySet[ChatModel]:
    return ChatModel.objects.filter(is_enabled=True).select_related("provider").order_by("-is_default", "pk")


def _from_environment(name: str) -> ModelSpec | None:
    endpoint = environment.endpoint() if name else None
    if endpoint is None:
        return None
    listing = discovery.reported.get(endpoint, {}).get(name) or Listing()
    preset = preset_for(endpoint.base_url, listing.server)
    if name == settings.LONGTHREAD_MODEL:
        context = settings.LONGTHREAD_CONTEXT_TOKENS or listing.context_tokens
    else:
        context = listing.context_tokens or settings.LONGTHREAD_CONTEXT_TOKENS
    context = context or preset.context_tokens
    # A self-hosted server can run any model and seldom says, so images are tried; a refusal is then worked round.
    may_see = preset.sees(name) or not preset.needs_key
    return ModelSpec(
        name,
        name,
        context,
        _reply_room(context),
        accepts_images=may_see if listing.accepts_images is None else listing.accepts_images,
        takes_tools=listing.takes_tools is not False,
        can_reason=listing.can_reason is not False,
        history_tokens=settings.LONGTHREAD_HISTORY_TOKENS,
        input_price=listing.input_price or 0,
        output_price=listing.output_price or 0,
        cached_price=listing.cached_price,
        endpoint=endpoint,
        preset=preset,
        server=listing.server,
        wire_format=settings.LONGTHREAD_MODEL_API or preset.wire_format,
        token_limit_field=preset.token_limit_field,
    )


def stored_model(row: ChatModel) -> ModelSpec:
    preset = row.provider.preset
    context = row.context_tokens or preset.context_tokens
    limit_field = row.token_limit_field or preset.token_limit_field
    limit = min(row.max_output_tokens or 0, context // 2)
    return ModelSpec(
        row.name,
        str(row),
        context,
        limit or _reply_room(context),
        accepts_images=row.accepts_images,
        takes_tools=row.takes_tools,
        can_reason=row.can_reason,
        history_tokens=settings.LONGTHREAD_HISTORY_TOKENS if row.history_tokens is None else row.history_tokens,
        input_price=row.input_price,
        output_price=row.output_price,
        cached_price=row.cached_price,
        endpoint=row.provider.endpoint,
        remote_name=row.remote_name,
        preset=preset,
        server=row.provider.server,
        wire_format=row.wire_format or preset.wire_format,
        token_limit_field=limit_field,
        extra_body={limit_field: limit, **row.extra_body} if limit else row.extra_body,
    )


def _reply_room(context_tokens: int) -> int:
    return min(context_tokens // 4, MOST_REPLY_ROOM)
