"""Recording what each model call used, and making background calls within the quota."""

from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.sql import Query
from django.utils import timezone

from accounts import quotas
from accounts.models import ApiKey, UsageBucket, UsageRecord, User
from providers import background
from providers.messages import without
from providers.types import Finished, Json, ModelSpec, ProviderError
from runtime.database import writing
from runtime.prepared import Prepared, insert, updating


@dataclass
class Usage:
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    first_token_ms: int | None = None
    window_hit: bool | None = None
    error: str = ""
    written_tokens: int = 0  # To the provider's cache. They show only in the cost.

    def take(self, finished: Finished) -> None:
        self.prompt_tokens = finished.prompt_tokens
        self.completion_tokens = finished.completion_tokens
        self.cached_tokens = finished.cached_tokens
        self.written_tokens = finished.written_tokens

    @property
    def charged_tokens(self) -> int:
        """A cached token counts as a tenth, which is about what providers charge for it."""
        return self.prompt_tokens + self.completion_tokens - min(self.cached_tokens, self.prompt_tokens) * 9 // 10

    @property
    def tokens(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("prompt_tokens", "completion_tokens", "cached_tokens")}


def record_usage(user_id: int, key_id: int | None, purpose: str, model: ModelSpec | str, usage: Usage) -> None:
    """A model given by name alone has no price."""
    cost = 0.0
    if isinstance(model, ModelSpec):
        cost = model.cost(usage.prompt_tokens, usage.completion_tokens, usage.cached_tokens, usage.written_tokens)
    with writing():
        # The account or key may have gone during the call; the site has still paid.
        has_key = key_id is not None and bool(_existing.first(key_id, model=ApiKey))
        has_user = has_key or bool(_existing.first(user_id, model=User))
        record = UsageRecord(
            user_id=user_id if has_user else None,
            key_id=key_id if has_key else None,
            purpose=purpose,
            model=(model if isinstance(model, str) else model.name)[:200],
            cost=cost,
            **without(vars(usage), "written_tokens"),
        )
        insert(record)
        meters = [quotas.SITE_METER, quotas.user_meter(user_id), *([quotas.key_meter(key_id)] if key_id else [])]
        _add_tokens(meters, usage.charged_tokens)


def ask_model(
    user: User,
    purpose: str,
    model: ModelSpec,
    messages: list[Json],
    params: Json | None = None,
    schema: Json | None = None,
    is_awaited: bool = False,
) -> str:
    """A whole answer, without its reasoning, for a job. Raises Refusal over quota and ProviderError on failure.

    A provider that has structured output is held to `schema`. A call that a reply waits for `is_awaited`.
    """
    quotas.check_tokens(user)
    usage = Usage()
    try:
        completion = background.ask(model, messages, params, schema, is_awaited)
        usage.take(completion.finished)
    except ProviderError as error:
        usage.error = error.code
        if error.spent:
            usage.take(error.spent)
        raise
    finally:
        record_usage(user.pk, None, purpose, model, usage)
    return completion.text.strip()


def _add_tokens(meters: list[str], tokens: int) -> None:
    quarter = quotas.quarter_of(timezone.now())
    # In the index's order: on MySQL, whoever waits for a new row also locks the gap before it.
    for meter in sorted(meters):
        if not _add_to_bucket.run(meter, quarter, tokens):
            # An upsert, since on MySQL two who ignored the same duplicate would then deadlock.
            unique = ["meter", "quarter"] if connection.features.supports_update_conflicts_with_target else None
            empty = UsageBucket(meter=meter, quarter=quarter)
            UsageBucket.objects.bulk_create(
                [empty], update_conflicts=True, update_fields=["meter"], unique_fields=unique
            )
            _add_to_bucket.run(meter, quarter, tokens)


@Prepared
def _add_to_bucket(meter: str, quarter: int, tokens: int) -> Query:
    return updating(UsageBucket.objects.filter(meter=meter, quarter=quarter), tokens=F("tokens") + tokens)


@Prepared
def _existing(pk: int, *, model: Any) -> QuerySet[Any, int]:
    return model.objects.filter(pk=pk).values_list("pk", flat=True)
