from conversations.models.assistant import Assistant, AssistantGrant, Strategy
from conversations.models.attachment import Attachment
from conversations.models.conversation import Conversation, TitleState
from conversations.models.forgetting import Crossing, Forgetting, Move, Tombstone
from conversations.models.message import (
    OMISSION,
    RUNNING,
    STORED,
    ActiveReply,
    Citation,
    Message,
    Role,
    SentFile,
    Span,
    Status,
    for_models,
)
from conversations.models.project import GENERAL, Project, side_of
from conversations.models.saved_prompt import SavedPrompt
from conversations.models.scope import Scope, ScopeKind
from conversations.models.share import Share, SharedMessage
from conversations.models.step import UNFINISHED, Step, StepStatus
from conversations.models.summary import ConversationContext, SummaryCheckpoint

__all__ = [
    "GENERAL",
    "OMISSION",
    "RUNNING",
    "STORED",
    "UNFINISHED",
    "ActiveReply",
    "Assistant",
    "AssistantGrant",
    "Attachment",
    "Citation",
    "Conversation",
    "ConversationContext",
    "Crossing",
    "Forgetting",
    "Message",
    "Move",
    "Project",
    "Role",
    "SavedPrompt",
    "Scope",
    "ScopeKind",
    "SentFile",
    "Share",
    "SharedMessage",
    "Span",
    "Status",
    "Step",
    "StepStatus",
    "Strategy",
    "SummaryCheckpoint",
    "TitleState",
    "Tombstone",
    "for_models",
    "side_of",
]
