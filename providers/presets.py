"""Well-known providers, and how each differs. Nothing is contacted until someone chooses it."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal
from urllib.parse import urlsplit

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

# The field of a chat completion that says how hard to think.
EffortField = Literal[
    "reasoning_effort", "reasoning", "thinking", "thinking_or_effort", "enable_thinking", "chat_template_kwargs"
]


@dataclass(frozen=True)
class Preset:
    id: str
    label: str | Promise
    base_url: str
    needs_key: bool = True  # Those that do not are self-hosted.
    context_tokens: int = 8192  # On the low side, for when nothing else gives a size.
    other_hosts: tuple[str, ...] = ()  # By their endings.
    wire_format: str = "completions"
    token_limit_field: str = "max_tokens"
    effort_field: EffortField = "reasoning_effort"
    takes_cache_key: bool = False
    is_easily_crowded: bool = False  # A second call delays the first, or ends it.
    seeing_models: str = "$^"  # A pattern for the names of those that take images, where the provider does not say.

    def sees(self, model: str) -> bool:
        return bool(re.search(self.seeing_models, model, re.IGNORECASE))


ALL = ""
NAMED_AS_SEEING = r"vl|vision|omni|qvq|\dv\b|qwen3\.([5-9]-(plus|flash)|[89]-max)|kimi-k(2\.[5-9]|[3-9])|deepseek-flash"

OTHER = Preset("", "", "", False)
OPENAI = Preset(
    "openai",
    "OpenAI",
    "https://api.openai.com/v1",
    context_tokens=128_000,
    other_hosts=(".api.openai.com",),
    wire_format="responses",
    token_limit_field="max_completion_tokens",
    takes_cache_key=True,
    seeing_models=ALL,
)
_AZURE = replace(
    OPENAI,
    id="azure",
    label="Azure OpenAI",
    base_url="https://YOUR-RESOURCE.openai.azure.com/openai/v1",
    other_hosts=(".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"),
)
ANTHROPIC = Preset(
    "anthropic", "Anthropic", "https://api.anthropic.com/v1", True, 200_000, wire_format="messages", seeing_models=ALL
)
GEMINI = Preset(
    "gemini", "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", True, 1_000_000, seeing_models=ALL
)
OPENROUTER = Preset(
    "openrouter",
    "OpenRouter",
    "https://openrouter.ai/api/v1",
    context_tokens=32_000,
    effort_field="reasoning",
    takes_cache_key=True,
)
_QWEN = Preset(
    "qwen",
    _("Qwen (China)"),
    "https://dashscope.aliyuncs.com/compatible-mode/v1",
    context_tokens=128_000,
    effort_field="enable_thinking",
    seeing_models=NAMED_AS_SEEING,
)
_DEEPSEEK = Preset(
    "deepseek",
    "DeepSeek",
    "https://api.deepseek.com/v1",
    context_tokens=128_000,
    effort_field="thinking",
    seeing_models=NAMED_AS_SEEING,
)
_KIMI = replace(_DEEPSEEK, effort_field="thinking_or_effort", takes_cache_key=True)
# Ollama drops what passes its window without an error, and the window is 4,096 unless raised.
OLLAMA = Preset("ollama", "Ollama", "http://localhost:11434/v1", False, 4096, is_easily_crowded=True)
VLLM = Preset("vllm", "vLLM", "http://localhost:8000/v1", False, effort_field="chat_template_kwargs")
LLAMA_CPP = replace(VLLM, id="llamacpp", label="llama.cpp", base_url="http://localhost:8080/v1", is_easily_crowded=True)

PRESETS = {
    preset.id: preset
    for preset in (
        OPENAI,
        ANTHROPIC,
        _AZURE,
        _DEEPSEEK,
        _QWEN,
        replace(
            _QWEN,
            id="qwen-intl",
            label=_("Qwen (international)"),
            base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
            other_hosts=("dashscope-us.aliyuncs.com", ".maas.aliyuncs.com"),
        ),
        GEMINI,
        replace(_KIMI, id="moonshot", label=_("Kimi (China)"), base_url="https://api.moonshot.cn/v1"),
        replace(_KIMI, id="moonshot-intl", label=_("Kimi (international)"), base_url="https://api.moonshot.ai/v1"),
        replace(_DEEPSEEK, id="zhipu", label=_("Zhipu GLM"), base_url="https://open.bigmodel.cn/api/paas/v4"),
        replace(_DEEPSEEK, id="zai", label="Z.ai", base_url="https://api.z.ai/api/paas/v4"),
        replace(
            _QWEN,
            id="siliconflow",
            label=_("SiliconFlow"),
            base_url="https://api.siliconflow.cn/v1",
            context_tokens=32_000,
            other_hosts=("api.siliconflow.com",),
        ),
        OPENROUTER,
        OLLAMA,
        replace(OLLAMA, id="lmstudio", label="LM Studio", base_url="http://localhost:1234/v1"),
        LLAMA_CPP,
        VLLM,
    )
}
SELF_HOSTED = {name: preset for name, preset in PRESETS.items() if not preset.needs_key}


@lru_cache(maxsize=64)
def preset_for(base_url: str, server: str = "") -> Preset:
    """A hosted provider is known by its host. A self-hosted one is the `server` named, else known by its port."""
    address = urlsplit(base_url)
    host = address.hostname or ""
    for preset in PRESETS.values():
        if preset.needs_key and (host == urlsplit(preset.base_url).hostname or host.endswith(preset.other_hosts)):
            return preset
    by_port = (preset for preset in SELF_HOSTED.values() if urlsplit(preset.base_url).port == address.port)
    return SELF_HOSTED.get(server) or next(by_port, OTHER)
