"""Starting on a question that is still being typed, so that its turn need not wait for the embedder or for recall."""

from contextlib import suppress

from accounts.principal import Principal
from conversations import access
from conversations.context import assembly, sources, window
from conversations.context.budget import model_of
from conversations.context.window import Entry
from conversations.embedding import query_vector
from conversations.models import Conversation, Role
from runtime.errors import Refusal


def expect_question(principal: Principal, public_id: str, draft: str, end_user: str = "") -> None:
    """Stores nothing. Only the local embedder reads it."""
    principal.require_write()
    if not query_vector.idle_local_embedder(spare_workers=1):  # For the questions that have been sent.
        return
    user, conversation = principal.user, access.find_conversation(principal, public_id, end_user)
    if conversation is None and (scope := access.find_scope(principal, end_user)):
        conversation = Conversation(pk=0, account=user, scope=scope)
    if not (conversation and conversation.remember and user.memory_enabled):
        return
    setting = assembly.Setting(user, conversation, model_of(conversation))
    current = window.load(conversation, conversation.leaf_seq, setting.reach)
    current = current.extended([Entry(0, conversation.last_seq + 1, Role.USER.value, draft)])
    with suppress(Refusal):  # That it is too long is said when it is sent.
        question = assembly.question_in(setting, current, assembly.make_plan(setting, current))
        if vector := query_vector.anticipate(draft, question.context):
            vector.add_done_callback(lambda _vector: sources.foresee(question))
