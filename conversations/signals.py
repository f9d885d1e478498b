"""What other packages can hear of. All but the last three are sent inside the transaction, with the scope locked.

Each change also stamps the messages that it touches with the scope's clock.
"""

from django.dispatch import Signal

# conversation, messages: only those in their final state, so a reply comes when it ends.
# An import adds `backlog=True`, and its `messages` cost a query to look at.
messages_stored = Signal()
# conversation, messages: their text has changed.
messages_edited = Signal()
# conversation, messages: other spans of them are withheld now, or have been erased.
messages_withheld = Signal()
# conversation, ids: sent before the rows go. With `scope_goes`, `ids` also span other conversations of it.
messages_deleting = Signal()
# conversation: other messages are on the current branch now.
branch_changed = Signal()
# conversation, fields
conversation_changed = Signal()
# scope, ids: these conversations may be on another side now. `origins` are the sides that they have left, if those are
# known, and `project` is one whose isolation has changed.
conversations_moved = Signal()
# project, keeps_chats: sent once it has no conversations left.
project_deleting = Signal()
# conversations: of one scope. Sent after `messages_deleting`, before the rows go.
conversations_deleting = Signal()
# scope: an end user or an account is going, after all of its conversations.
scope_deleting = Signal()
# conversation, texts: of a running reply's earlier rounds, after a forgetting. A receiver returns those that retell it.
rounds_resending = Signal()
# conversation or project: it is about to go, so its files go now, a part at a time.
files_deleting = Signal()
# principal: a turn is likely soon. Sent on a thread that turns need, so a receiver only queues work.
socket_opened = Signal()
# principal, text: a turn is about to be stored, or refused. Work that needs only its text can start beside the commit.
# It may come on the server's loop, so a receiver only starts that work. It comes again with `earlier`, the user's
# questions before it, once those are known.
question_coming = Signal()
