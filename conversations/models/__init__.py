from conversations.models.assistant import Assistant, AssistantGrant, Strategy
from conversations.models.attachment import Attachment
from conversations.models.conversation import Conversation, TitleState
from conversations.models.message import RUNNING, ActiveReply, Citation, Message, Role, SentFile, Status
from conversations.models.saved_prompt import SavedPrompt
from conversations.models.scope import Scope, ScopeKind
from conversations.models.share import Share, SharedMessage
from conversations.models.summary import ConversationContext, SummaryCheckpoint

__all__ = [
    "RUNNING",
    "ActiveReply",
    "Assistant",
    "AssistantGrant",
    "Attachment",
    "Citation",
    "Conversation",
    "ConversationContext",
    "Message",
    "Role",
    "SavedPrompt",
    "Scope",
    "ScopeKind",
    "SentFile",
    "Share",
    "SharedMessage",
    "Status",
    "Strategy",
    "SummaryCheckpoint",
    "TitleState",
]
