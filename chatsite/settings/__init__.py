"""Django's settings, from the environment. docs/operators/settings.md describes each variable."""

from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from chatsite.settings import hosts, stores
from runtime import environment as env

ROOT = Path(__file__).resolve().parents[2]

if Path(".env").is_file():
    env.read_file(Path(".env"))

# Stores
DATA_DIR = env.data_dir()
SECRET_KEY = env.secret_key(DATA_DIR)
DATABASES = {"default": stores.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
env.url("REDIS_URL", ("redis", "rediss", "unix"), "redis://127.0.0.1:6379/0")
REDIS_URL = env.text("REDIS_URL")
REDIS_PREFIX = stores.redis_prefix(SECRET_KEY)
CELERY_BROKER_URL = stores.celery_broker(REDIS_URL)
CACHES = stores.caches(REDIS_URL, REDIS_PREFIX)
CHANNEL_LAYERS = stores.channel_layers(REDIS_URL, REDIS_PREFIX)
if MILVUS_URI := env.text("MILVUS_URI"):
    env.require_extra("MILVUS_URI", "pymilvus", "milvus")
INDEX_CACHE_MB = env.number("LONGTHREAD_INDEX_CACHE_MB") or 512
MEDIA_ROOT = DATA_DIR / "uploads"
LONGTHREAD_DOCUMENTS_MB = env.number("LONGTHREAD_DOCUMENTS_MB") or 2048
STORAGES = stores.storages()
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700

# Models
OPENAI_BASE_URL = env.text("OPENAI_BASE_URL")
OPENAI_API_KEY = env.text("OPENAI_API_KEY")
LONGTHREAD_MODEL = env.text("LONGTHREAD_MODEL")
LONGTHREAD_UTILITY_MODEL = env.text("LONGTHREAD_UTILITY_MODEL")
LONGTHREAD_MODEL_API = env.choice("LONGTHREAD_MODEL_API", ("", "completions", "responses", "messages"))
LONGTHREAD_CONTEXT_TOKENS = env.number("LONGTHREAD_CONTEXT_TOKENS")
LONGTHREAD_HISTORY_TOKENS = env.amount("LONGTHREAD_HISTORY_TOKENS", 32_000)
LONGTHREAD_EMBEDDING_MODEL = env.text("LONGTHREAD_EMBEDDING_MODEL")
LONGTHREAD_STARTER_MODEL = env.text("LONGTHREAD_STARTER_MODEL")
LONGTHREAD_FIRST_TOKEN_SECONDS = env.number("LONGTHREAD_FIRST_TOKEN_SECONDS")
LONGTHREAD_NEXT_TOKEN_SECONDS = env.number("LONGTHREAD_NEXT_TOKEN_SECONDS")

# Memory
LONGTHREAD_IMPORTANCE_SCORER = env.text("LONGTHREAD_IMPORTANCE_SCORER")
CONTEXT_SOURCES: list[str] = [
    "memory.facts.source.FactSource",
    "memory.source.RecallSource",
    "knowledge.source.DocumentSource",
    "forgetting.source.ProposalSource",
    "tools.web.pages.PageSource",
]
PROPOSAL_READER = "forgetting.topics.read_proposal"

# Tools
TOOL_CATALOG = "tools.catalog.Catalog"
env.url("LONGTHREAD_SEARXNG_URL", ("http", "https"), "http://127.0.0.1:8888")
LONGTHREAD_SEARXNG_URL = env.text("LONGTHREAD_SEARXNG_URL").rstrip("/")
LONGTHREAD_FETCH_ALLOW = env.text("LONGTHREAD_FETCH_ALLOW").lower().replace(",", " ").split()

# Accounts
LONGTHREAD_SIGNUP = env.choice("LONGTHREAD_SIGNUP", ("invite", "open", "closed"))
LONGTHREAD_RATE_LIMITS = env.choice("LONGTHREAD_RATE_LIMITS", ("on", "off")) == "on"
LONGTHREAD_ACCESS_SECONDS = env.number("LONGTHREAD_ACCESS_SECONDS") or 900
AUTH_USER_MODEL = "accounts.User"
PASSWORD_HASHERS = ["accounts.hashers.PasswordHasher"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword")
] + [{"NAME": f"accounts.passwords.{name}"} for name in ("SiteNameValidator", "EndsCredentials")]
LOGIN_URL = "/login/"
OIDC_ISSUER, OIDC_CLIENT_ID = env.text("OIDC_ISSUER").rstrip("/"), env.text("OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = env.text("OIDC_CLIENT_SECRET")
OIDC_LABEL = env.text("OIDC_LABEL", "SSO")
OIDC_SIGNUP_DOMAINS = env.text("OIDC_SIGNUP_DOMAINS").lower().replace(",", " ").replace("@", " ").split()
if _issuer := env.url("OIDC_ISSUER", ("https", "http"), "https://id.example.com"):
    env.require_extra("OIDC_ISSUER", "requests", "sso")
    if _issuer.scheme == "http" and hosts.in_url(_issuer.hostname or "") not in hosts.LOOPBACK:
        raise ImproperlyConfigured("OIDC_ISSUER must begin with https://, unless it is on this machine.")
    if not OIDC_CLIENT_ID:
        raise ImproperlyConfigured("OIDC_ISSUER needs OIDC_CLIENT_ID, which the provider gives to this site.")
# All that can be reached without credentials, as regular expressions.
PUBLIC_PATHS = [
    r"/api/auth/(csrf|register|login|code|refresh|logout|reset|deleted|two-factor/secret)/",
    r"/api/(schema|docs)/",
    r"/(login|signup|reset|code)/",
    r"/s/[\w-]+",
    r"/jsi18n/",
    r"/admin/login/",
    r"/sso/(start|callback)/",
    r"/oauth/(register|token|revoke)",
    r"/\.well-known/.*",
]

# The address
PUBLIC_URL = env.url("LONGTHREAD_URL", ("http", "https"), "https://chat.example.com")
if PUBLIC_URL and (PUBLIC_URL.path.strip("/") or not PUBLIC_URL.hostname):
    raise ImproperlyConfigured("LONGTHREAD_URL cannot have a path. Write it like https://chat.example.com")
IS_HTTPS = PUBLIC_URL is not None and PUBLIC_URL.scheme == "https"
LONGTHREAD_URL = f"{PUBLIC_URL.scheme}://{PUBLIC_URL.netloc.lower()}" if PUBLIC_URL else ""
ALLOWED_HOSTS = hosts.allowed_hosts(PUBLIC_URL, env.text("LONGTHREAD_BOUND_HOST"))
CSRF_TRUSTED_ORIGINS = [LONGTHREAD_URL] if LONGTHREAD_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = IS_HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if IS_HTTPS else 0
# Subdomains and the browsers' preload list are for the domain's owner to decide on.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# The largest body for each path, as regular expressions; the first that fits holds. Public paths get 64 KB.
BODY_LIMITS = {
    r"/api/imports/": 4 * 2**30,
    r".*/documents/(\d+/)?|/admin/knowledge/document/.*": 64 * 2**20,
    r".*": 32 * 2**20,
}
DATA_UPLOAD_MAX_MEMORY_SIZE = BODY_LIMITS[".*"]
# Other ASGI applications behind the gate, by exact path; each is imported at its first request.
ASGI_MOUNTS = dict.fromkeys(("/mcp", "/mcp/"), "gateway.mcp.mount.application")

INSTALLED_APPS = [
    "django.contrib.auth",  # First, since siteadmin replaces its admin.
    "chatsite",
    "siteadmin",
    "backups",
    "gateway",
    "transfer",
    "tools",
    "forgetting",
    "memory.facts",
    "memory",
    "knowledge",
    "conversations",
    "accounts",
    "accounts.sso",
    "providers",
    "retrieval",
    "runtime",
    "jobs",
    "siteadmin.apps.AdminConfig",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "monitoring.requests.note_route",
    "django.middleware.security.SecurityMiddleware",
    "chatsite.headers.protect",
    "chatsite.page_middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "accounts.middleware.AuthenticationMiddleware",
    "chatsite.page_middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
SESSION_ENGINE = "django.contrib.sessions.backends.signed_cookies"
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
ROOT_URLCONF = "chatsite.urls"
STATIC_URL = "/static/"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [ROOT / "chatsite" / "locale"]  # Also for templates/.
TIME_ZONE = "UTC"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.authentication.KeyOrCookies"],
    "DEFAULT_PERMISSION_CLASSES": ["accounts.permissions.Authenticated"],
    "DEFAULT_PARSER_CLASSES": ["runtime.rest.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["runtime.rest.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "runtime.rest.AnyAccept",
    "DEFAULT_PAGINATION_CLASS": "runtime.rest.Pages",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "chatsite.schema.Schema",
    "EXCEPTION_HANDLER": "runtime.rest.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Longthread",
    "DESCRIPTION": "Send an API key as `Authorization: Bearer <key>`.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    "ENABLE_DJANGO_DEPLOY_CHECK": False,
    "POSTPROCESSING_HOOKS": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/logo.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

_log_format = env.choice("LONGTHREAD_LOG_FORMAT", ("text", "json"))
_logs_requests = env.choice("LONGTHREAD_LOG_REQUESTS", ("off", "on")) == "on"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "monitoring.logs.TextFormatter"}, "json": {"()": "monitoring.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    # Below this level libraries log addresses and bodies.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": []},
        "django.request": {"level": "ERROR"},
        "chatsite.monitoring.requests": {"level": "INFO" if _logs_requests else "WARNING"},
        # It logs a traceback every second while Redis is down, which the bus reports once.
        "channels_redis.pubsub": {"level": "CRITICAL"},
        # These write tracebacks in a format of their own, of failures that the vector store reports.
        "pymilvus.decorators": {"level": "CRITICAL"},
        "pymilvus.client": {"level": "CRITICAL"},
    },
}
