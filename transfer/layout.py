"""What is where in an account's zip, and what becomes of every table. A test fails if one is missing here."""

from transfer.formats import longthread_fields as fields
from transfer.formats import longthread_steps

MANIFEST = "longthread.json"
COLLECTIONS = "collections.jsonl"
ASSISTANTS = "assistants.jsonl"
PROMPTS = "prompts.jsonl"
PROJECTS = "projects.jsonl"
CONVERSATIONS = "conversations.jsonl"
FACTS = "facts.jsonl"
CITATIONS = "citations.jsonl"
DOCUMENTS = "documents.jsonl"
PASSAGES = "passages.jsonl"
SUMMARIES = "summaries.jsonl"
SHARES = "shares.jsonl"
USAGE = "usage.jsonl"

PROFILE = ("language", "time_zone", "custom_instructions", "memory_enabled")
COLLECTION = ("name", "description", "created_at")
ASSISTANT = (
    *("name", "instructions", "model", "parameters", "strategy", "window_turns", "collections", "rewrite_queries"),
    *("reasoning_effort", "tools", "created_at"),
)
PASSAGE = ("text", "heading", "columns", "path", "page", "unit", "first", "last")
SHARE = ("members_only", "expires_at", "created_at")
PROMPT = ("name", "text", "created_at")
PROJECT = ("key", "name", "instructions", "isolated", "model", "assistant", "collections", "created_at")
MODEL_CALL = ("created_at", "purpose", "model", "prompt_tokens", "completion_tokens", "cached_tokens", "cost", "error")

# For the tables whose fields this package lists: those that travel, and those that the receiving site sets.
EXPORTED_BY_FIELD = {
    "conversations.Conversation": (
        {*fields.CONVERSATION, "public_id", "scope", "project"},
        {
            "id",
            "account",
            "has_documents",
            "leaf_seq",
            "branched",
            "revision",
            "upkeep_at",
            "staged_at",
            "held_from",
            "held_through",
            "has_steps",
            "is_confined",
            "approved_tools",
        },
    ),
    "conversations.Message": (
        {*fields.MESSAGE, *fields.MESSAGE_TEXTS, "conversation", "sources", "seen"},
        {"id", "scope", "clock", "backlog", "is_material"},
    ),
    "conversations.Step": ({*longthread_steps.FIELDS, "reply", "quoted"}, {"id", "conversation"}),
    "conversations.Assistant": (set(ASSISTANT), {"id", "owner"}),
    "conversations.Project": ({*PROJECT, "scope"}, {"id", "own_collection"}),
    "conversations.SavedPrompt": (set(PROMPT), {"id", "owner"}),
    "knowledge.Collection": ({*COLLECTION, "conversation", "project"}, {"id", "owner", "version"}),
}
EXPORTED = {
    *EXPORTED_BY_FIELD,
    "accounts.User",
    "conversations.Attachment",
    "conversations.Citation",
    "conversations.ConversationContext",
    "conversations.Scope",
    "conversations.SentFile",
    "conversations.Share",
    "conversations.SharedMessage",
    "facts.Fact",
    "facts.Source",
    "knowledge.Document",
}
# In the zip for its owner to read. They tell what happened on this site, so an import passes over them.
ON_RECORD = {
    "accounts.UsageRecord",
    "conversations.SummaryCheckpoint",
}
# Made again from what is exported, or only the state of work in hand.
DERIVED = {
    "conversations.ActiveReply",
    "conversations.Crossing",
    "conversations.Forgetting",
    "conversations.Move",
    "facts.Ledger",
    "facts.Progress",
    "facts.Skipped",
    "gateway.Fingerprint",
    "jobs.DiscardedFile",
    "knowledge.Passage",
    "knowledge.UnansweredQuestion",
    "memory.IndexState",
    "providers.TokenRates",
    "retrieval.Embedding",
    "retrieval.Erasure",
    "retrieval.Snapshot",
    "transfer.Import",
}
# Whoever has the zip must not get in with it.
CREDENTIALS = {
    "accounts.ApiKey",
    "accounts.Authenticator",
    "accounts.Invite",
    "accounts.Login",
    "accounts.RecoveryCode",
    "gateway.Grant",
    "sso.Identity",
    "tools.McpSecret",
}
# The site's own settings and books.
THE_SITES = {
    "accounts.AuditEvent",
    "accounts.SignInRules",
    "accounts.SiteLimits",
    "accounts.UsageBucket",
    "admin.LogEntry",
    "auth.Group",
    "auth.Permission",
    "contenttypes.ContentType",
    "conversations.AssistantGrant",
    "conversations.SavedPromptGrant",
    "conversations.Tombstone",
    "gateway.StoredResponse",
    "knowledge.CollectionGrant",
    "providers.ChatModel",
    "providers.Provider",
    "tools.McpServer",
    "tools.McpTool",
    "tools.SearchEngine",
}
