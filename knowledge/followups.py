"""What the conversation so far adds to a question."""

import logging
from functools import partial

from accounts.metering import ask_model
from conversations.context.sources import Question
from conversations.context.text import one_line, prompt_text, section, shorten
from conversations.context.window import questions_in
from conversations.models import Message
from knowledge.index import own_heading
from knowledge.models import Passage
from providers.catalog import utility_model
from providers.types import ProviderError
from retrieval.followups import context_of
from runtime import threads
from runtime.errors import Refusal

logger = logging.getLogger(__name__)

CONTEXT_TOKENS = 60
REWRITE_SECONDS = 8
REWRITE_MESSAGES = 6
REWRITE_MESSAGE_TOKENS = 200


def topic_of(question: Question, collection_ids: list[int]) -> str:
    """The questions that led here, and the heading of the passage that best answered the last of them."""
    asked = questions_in(question.earlier)
    if not asked:
        return ""
    parts = [context_of(asked[-1], asked[:-1]), asked[-1], _last_heading(question, collection_ids)]
    return "\n".join(shorten(part, CONTEXT_TOKENS) for part in parts if part)


def _last_heading(question: Question, collection_ids: list[int]) -> str:
    sources = Message.objects.filter(pk=question.earlier[-1].id).values_list("sources", flat=True).first()
    best = next((source["id"] for source in sources or () if source["kind"] == "document"), 0)
    passages = Passage.objects.filter(pk=best, document__collection_id__in=collection_ids)
    return own_heading(passages.values_list("heading", flat=True).first() or "")


def may_rewrite(question: Question) -> bool:
    assistant = question.conversation.usable_assistant
    return bool(assistant and assistant.rewrite_queries and question.earlier)


def rewritten(question: Question) -> str:
    """The question as the utility model puts it, or nothing if that fails or takes too long."""
    turns = [*((entry.role, entry.content) for entry in question.earlier[-REWRITE_MESSAGES:]), ("user", question.text)]
    transcript = "\n".join(f"{role}: {shorten(one_line(text), REWRITE_MESSAGE_TOKENS)}" for role, text in turns)
    messages = [
        {"role": "system", "content": prompt_text(__file__, "rewrite")},
        {"role": "user", "content": section("transcript", transcript)},
    ]
    ask = partial(ask_model, params={"max_tokens": REWRITE_MESSAGE_TOKENS}, is_awaited=True)
    answer = threads.model_calls.submit(ask, question.user, "rewrite", utility_model(question.model), messages)
    try:
        return answer.result(REWRITE_SECONDS)
    except (ProviderError, Refusal, TimeoutError) as error:
        answer.cancel()
        logger.warning("Searching with the question as it was asked: %s", type(error).__name__)
        return ""
