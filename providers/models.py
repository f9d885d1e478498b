from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from providers.encryption import seal, unseal
from providers.presets import SELF_HOSTED, Preset, preset_for
from providers.request_body import TOKEN_LIMIT_FIELDS
from providers.types import Endpoint

SMALLEST_CONTEXT = 1024
WIRE_FORMATS = {"completions": "Chat Completions", "responses": "OpenAI Responses", "messages": "Anthropic Messages"}


class Provider(models.Model):
    name = models.CharField(_("name"), max_length=100)
    base_url = models.CharField(_("base URL"), max_length=500, help_text=_("For example https://api.deepseek.com/v1"))
    sealed_key = models.TextField(blank=True, editable=False)
    server = models.CharField(
        _("server program"),
        max_length=20,
        blank=True,
        choices=[(name, str(preset.label)) for name, preset in SELF_HOSTED.items()],
        help_text=_("Only for a self-hosted one. If empty, it is guessed from the port."),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("provider")
        verbose_name_plural = _("providers")

    def __str__(self) -> str:
        return self.name

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.base_url, unseal(self.sealed_key, self.base_url))

    @property
    def preset(self) -> Preset:
        return preset_for(self.base_url, self.server)

    def set_key(self, api_key: str) -> None:
        """Call it after `base_url` is set: the key works for that address alone."""
        self.sealed_key = seal(api_key, self.base_url)


def validate_extra_body(value: Any) -> None:
    if not isinstance(value, dict):
        raise ValidationError(_('Give a JSON object, such as {"enable_thinking": false}.'))
    if value.keys() & {"model", "messages", "stream", "n"}:
        raise ValidationError(_("The fields model, messages, stream and n cannot be set here."))
    if any(not isinstance(value.get(name, 1), int) for name in TOKEN_LIMIT_FIELDS):
        raise ValidationError(_("A token limit must be a whole number."))


def _price(label: Any, **options: Any) -> models.FloatField:
    return models.FloatField(label, validators=[MinValueValidator(0)], help_text=_("Per million tokens."), **options)


class ChatModel(models.Model):
    provider = models.ForeignKey(Provider, models.CASCADE, related_name="chat_models", verbose_name=_("provider"))
    name = models.CharField(_("name"), max_length=200, unique=True, help_text=_("What API requests call it."))
    remote_name = models.CharField(
        _("name at the provider"), max_length=200, blank=True, help_text=_("Only if it differs from the name.")
    )
    label = models.CharField(_("label"), max_length=200, blank=True, help_text=_("Shown in the model picker."))
    is_enabled = models.BooleanField(_("enabled"), default=True)
    is_default = models.BooleanField(_("default"), default=False)
    is_utility = models.BooleanField(
        _("utility"), default=False, help_text=_("Writes titles, summaries and facts for every conversation.")
    )
    accepts_images = models.BooleanField(_("accepts images"), default=False)
    takes_tools = models.BooleanField(
        _("takes tools"), default=True, help_text=_("This turns itself off if the model refuses them.")
    )
    can_reason = models.BooleanField(
        _("can reason"), default=True, help_text=_("Lets users choose how hard it thinks.")
    )
    context_tokens = models.PositiveIntegerField(
        _("context size"),
        null=True,
        blank=True,
        validators=[MinValueValidator(SMALLEST_CONTEXT)],
        help_text=_("In tokens. If empty, a cautious size for the provider."),
    )
    max_output_tokens = models.PositiveIntegerField(
        _("longest reply"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1)],
        help_text=_("In tokens, reasoning included. If empty, what the prompt leaves, up to 32,000."),
    )
    history_tokens = models.PositiveIntegerField(
        _("history allowance"),
        null=True,
        blank=True,
        help_text=_("How many tokens of a chat stay word for word before it is summarised. If empty, the site's."),
    )
    input_price = _price(_("input price"), default=0)
    cached_price = _price(_("cached input price"), null=True, blank=True)
    output_price = _price(_("output price"), default=0)
    wire_format = models.CharField(
        _("API"),
        max_length=20,
        blank=True,
        choices=WIRE_FORMATS,
        help_text=_("If empty, the one that suits the provider."),
    )
    token_limit_field = models.CharField(
        _("token limit field"),
        max_length=30,
        blank=True,
        choices=[(name, name) for name in TOKEN_LIMIT_FIELDS],
        help_text=_("If empty, the one that the provider is known to take."),
    )
    extra_body = models.JSONField(
        _("extra request fields"),
        default=dict,
        blank=True,
        validators=[validate_extra_body],
        help_text=_('Added to every request, such as {"enable_thinking": false}.'),
    )

    class Meta:
        ordering = ["name"]
        verbose_name = _("model")
        verbose_name_plural = _("models")

    def __str__(self) -> str:
        return self.label or self.name

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        self.extra_body = self.extra_body or {}
        # MySQL has no conditional unique constraint to keep each role with one model.
        for role in ("is_default", "is_utility"):
            if getattr(self, role):
                ChatModel.objects.filter(**{role: True}).exclude(pk=self.pk).update(**{role: False})
        super().save(*args, **kwargs)

    def clean(self) -> None:
        if self.context_tokens and (self.max_output_tokens or 0) > self.context_tokens // 2:
            raise ValidationError({"max_output_tokens": _("Leave at least half of the context for the conversation.")})


class TokenRates(models.Model):
    """What text has been seen to cost on a model, which need not have a row of its own."""

    model = models.CharField(max_length=64, primary_key=True, help_text="A hash of its address and name.")
    rates = models.JSONField()
