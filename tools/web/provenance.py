"""Whether an address came from the user or from outside, and so cannot hold anything that the model put there."""

from conversations.models import Conversation, Role, Step, StepStatus
from conversations.toolbox import parsed
from knowledge.models import Collection, Passage
from tools.web.addresses import is_spelled_in, stands_in


def is_given(conversation: Conversation, url: str) -> bool:
    said = conversation.messages.filter(role=Role.USER, on_branch=True, content__contains=url)
    if any(stands_in(each.for_models, url) for each in said if not conversation.holds(each.seq_id)):
        return True
    found = Step.objects.for_models(conversation).filter(tool__in=("web_search", "fetch_page"), status=StepStatus.DONE)
    for tool, arguments, result in found.filter(result__contains=url).values_list("tool", "arguments", "result"):
        is_echo = tool == "web_search" and is_spelled_in(str((parsed(arguments) or {}).get("query")), url)
        if stands_in(result, url) and not is_echo:
            return True
    collections = Collection.objects.of_chat(conversation)
    passages = Passage.objects.filter(document__collection__in=collections, text__contains=url)
    return any(stands_in(text, url) for text in passages.values_list("text", flat=True)[:200])
