"""`reasoning_effort` in each provider's own fields."""

from providers.presets import EffortField
from providers.types import Json

# For those that take a number of tokens in place of a level.
BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192}
LARGEST_BUDGET = 24_000
# DeepSeek, Kimi and GLM have only low, high and max.
THREE_LEVELS = {"minimal": "low", "medium": "high", "xhigh": "max"}


def effort_fields(field: EffortField, effort: str, request: Json) -> Json:
    """For a chat completion."""
    thinks = effort != "none"
    if field == "reasoning":
        return {field: {"effort": effort}}
    if field in ("thinking", "thinking_or_effort"):
        level = {"reasoning_effort": THREE_LEVELS.get(effort, effort)} if thinks else {}
        if level and field == "thinking_or_effort":  # Kimi refuses both at once, and thinks unless told not to.
            return level
        return {"thinking": {"type": "enabled" if thinks else "disabled"}, **level}
    if field == "enable_thinking":
        return {field: thinks} | ({"thinking_budget": BUDGETS[effort]} if effort in BUDGETS else {})
    if field == "chat_template_kwargs":  # A template ignores those that it does not know.
        level = {"reasoning_effort": effort} if thinks else {}
        return {field: {**request.get(field, {}), "enable_thinking": thinks, **level}}
    return {field: effort}
