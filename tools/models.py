from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from accounts.models import User
from providers.encryption import seal, unseal
from runtime.fields import ExactCharField, ReadableJSON
from runtime.prepared import Prepared


class EngineKind(models.TextChoices):
    SEARXNG = "searxng", "SearXNG"
    TAVILY = "tavily", "Tavily"
    BRAVE = "brave", "Brave"
    BOCHA = "bocha", _("Bocha")


ENGINE_URLS: dict[str, str] = {
    EngineKind.TAVILY: "https://api.tavily.com",
    EngineKind.BRAVE: "https://api.search.brave.com",
    EngineKind.BOCHA: "https://api.bochaai.com",
}


class Engine(NamedTuple):
    kind: str
    url: str
    key: str | None = ""


class Keyed(models.Model):
    """A service whose key works for its address alone."""

    url = models.CharField(_("address"), max_length=500)
    sealed_key = models.TextField(blank=True, editable=False)

    class Meta:
        abstract = True

    @property
    def key(self) -> str | None:
        return unseal(self.sealed_key, self.url)

    def set_key(self, key: str) -> None:
        self.sealed_key = seal(key, self.url)


class SearchEngine(Keyed):
    kind = models.CharField(_("engine"), max_length=10, choices=EngineKind)
    is_enabled = models.BooleanField(_("enabled"), default=True)

    class Meta:
        verbose_name = _("search engine")
        verbose_name_plural = _("search engines")

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def engine(self) -> Engine:
        return Engine(self.kind, self.url, self.key)


def chosen_engine() -> Engine | None:
    if row := _newest_engine.first():
        return row.engine
    return Engine(EngineKind.SEARXNG, settings.LONGTHREAD_SEARXNG_URL) if settings.LONGTHREAD_SEARXNG_URL else None


@Prepared
def _newest_engine() -> models.QuerySet[SearchEngine]:
    return SearchEngine.objects.filter(is_enabled=True).order_by("-pk")[:1]


class McpServer(Keyed):
    name = models.CharField(
        _("name"),
        max_length=24,
        unique=True,
        validators=[RegexValidator(r"\A[a-z0-9_-]+\Z", _("Use lower-case letters, digits, - and _."))],
        help_text=_("Users see it in the tools menu, and the model before each tool's name."),
    )
    key_header = models.CharField(
        _("header for the key"),
        max_length=64,
        blank=True,
        validators=[RegexValidator(r"\A[A-Za-z0-9_-]+\Z")],
        help_text=_("Such as X-API-Key. If empty, the key is sent as a Bearer token."),
    )
    is_per_user = models.BooleanField(
        _("each user has their own key"), default=False, help_text=_("The key above then only reads the list of tools.")
    )
    groups = models.ManyToManyField(
        Group, blank=True, related_name="+", verbose_name=_("only for"), help_text=_("If empty, it is for everyone.")
    )
    # So that deleting its last group does not open it to everyone.
    is_limited = models.BooleanField(default=False, editable=False)
    is_enabled = models.BooleanField(_("enabled"), default=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("MCP server")
        verbose_name_plural = _("MCP servers")

    def __str__(self) -> str:
        return self.name


class McpTool(models.Model):
    """As it was when an administrator last read the list, so that a server cannot change its words unseen."""

    server = models.ForeignKey(McpServer, models.CASCADE, related_name="tools", db_index=False)
    name = ExactCharField(_("name"), max_length=128, editable=False)
    description = models.TextField(_("description"), editable=False)
    parameters = models.JSONField(editable=False, encoder=ReadableJSON)
    is_read_only = models.BooleanField(_("says that it only reads"), default=False, editable=False)
    is_enabled = models.BooleanField(_("enabled"), default=True)
    is_safe = models.BooleanField(
        _("runs without approval"), default=False, help_text=_("The model may then send it anything that it knows.")
    )

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="one_tool_per_name")]
        verbose_name = _("tool")
        verbose_name_plural = _("tools")

    def __str__(self) -> str:
        return self.name


class McpSecret(models.Model):
    server = models.ForeignKey(McpServer, models.CASCADE, related_name="secrets", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    sealed_key = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["server", "user"], name="one_secret_per_user")]


@Prepared
def servers_for(user_id: int) -> models.QuerySet[McpServer, Any]:
    """Each as its id, its name, whether it is per user, its address, and this user's sealed key."""
    is_member = models.Exists(
        McpServer.groups.through.objects.filter(mcpserver=models.OuterRef("pk"), group__user=user_id)
    )
    own = McpSecret.objects.filter(server=models.OuterRef("pk"), user=user_id).values("sealed_key")
    servers = McpServer.objects.filter(Q(is_member) | Q(groups=None, is_limited=False), is_enabled=True).distinct()
    return servers.values_list("pk", "name", "is_per_user", "url", models.Subquery(own))
