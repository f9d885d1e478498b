"""One client's socket: it reads frames in order, and passes on what its conversations do."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.http import QueryDict, parse_cookie
from django.utils import translation
from django.utils.translation import gettext as _

from accounts import pacing
from accounts.gate import headers_of, send_early
from accounts.middleware import use_preferences
from accounts.models.user import CREDENTIALS_CHANGED
from accounts.principal import Principal, identify, no_longer_valid, signed_out
from conversations import access, events, limits, signals
from conversations.live import hub
from conversations.live.subscriptions import follow
from conversations.models import Conversation
from conversations.payloads import Json
from conversations.socket import commands
from conversations.socket.outbox import Outbox
from conversations.turn.ask import Asker, Turn
from runtime import bus, loops
from runtime.errors import Refusal
from runtime.responses import refusal_response
from runtime.rest import parse_json, refusal_for
from runtime.threads import in_thread
from runtime.turn_priority import starting_turn

SIGNED_OUT = 4401
TOO_SLOW = 1013
MOST_SUBSCRIPTIONS = 1000
CLOSE_SECONDS = 2

T = TypeVar("T")
open_sockets: defaultdict[int, set["ChatSocket"]] = defaultdict(set)


class ChatSocket(AsyncWebsocketConsumer):
    # Frames reach a socket through this process's hub; only the bus talks to Redis.
    channel_layer_alias = "none"
    principal: Principal

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self._task = asyncio.current_task()
        self._outbox = Outbox(self.send, lambda: self.end(TOO_SLOW))
        self._subscriptions: dict[str, int] = {}
        self._list: tuple[object, ...] | None = None
        self._is_open = False
        try:
            await super().__call__(scope, receive, send)
        except asyncio.CancelledError:
            if self._is_open:
                raise
        finally:
            self._let_go()

    async def dispatch(self, message: Any) -> None:
        """Channels' own waits, before every frame, for the one thread that all sync code shares."""
        await getattr(self, message["type"].replace(".", "_"))(message)

    async def connect(self) -> None:
        language = QueryDict(self.scope["query_string"]).get("language")
        translation.activate(language if language in dict(settings.LANGUAGES) else settings.LANGUAGE_CODE)
        try:
            self.principal = await in_thread(_admit, headers_of(self.scope))
        except Exception as error:
            await send_early(self.scope, self.base_send, refusal_response(refusal_for(error), self.scope["path"]))
            return
        open_sockets[self.principal.user.pk].add(self)
        self._is_open = True
        await self.accept()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        frame: Any = None
        try:
            frame = parse_json(text_data or bytes_data or b"")
            if self._is_open:
                await self._obey(frame if isinstance(frame, dict) else {})
        except Exception as error:
            refusal = refusal_for(error)
            if refusal.status == 401:
                return self.end(SIGNED_OUT)
            pacing.note_refused_frame(self.scope, refusal)
            named = {key: frame.get(key) for key in ("client_id", "conversation")} if isinstance(frame, dict) else {}
            about = {key: value[:128] for key, value in named.items() if isinstance(value, str)}
            wait = {"retry_after": refusal.retry_after} if refusal.retry_after else {}
            self.deliver({"type": "error", **refusal.as_json(), **about, **wait})

    def deliver(self, frame: Json) -> None:
        self._outbox.put(frame)

    def leave(self, conversation_ids: set[int]) -> None:
        for public_id in [name for name, pk in self._subscriptions.items() if pk in conversation_ids]:
            self._unsubscribe(public_id)

    def end(self, code: int) -> None:
        if self._is_open:
            self._let_go()
            loops.spawn(self._close(code))

    async def _obey(self, frame: Json) -> None:
        match frame.get("type"):
            case str(kind) if kind in commands.TURNS:
                with starting_turn():
                    if isinstance(text := frame.get("content"), str) and len(text) <= limits.MESSAGE_BYTES:
                        signals.question_coming.send(ChatSocket, principal=self.principal, text=text)
                    turn = await self._command(commands.TURNS[kind], frame)
                if turn.is_repeat:
                    await self._follow(turn.conversation, also=[each.seq_id for each in (*turn.messages, turn.reply)])
            case "draft":
                await self._command(commands.draft, frame)
            case "stop":
                await self._command(commands.stop, frame)
            case "subscribe":
                conversation, given = await self._command(commands.subscribe, frame)
                await self._follow(conversation, after_seq=given.get("after_seq"))
            case "unsubscribe":
                self._unsubscribe(str(frame.get("conversation")))
            case "watch":
                access.require_whole_scope(self.principal)
                self._list = (self.principal.user.pk, *access.chosen_scope(self.principal))
                hub.list_watchers[self._list].add(self)
            case "ping":
                self.deliver({"type": "pong"})
            case _:
                raise Refusal("unknown_frame", _("A frame is a JSON object with a known type, such as send or stop."))

    async def _command(self, command: Callable[[Asker, Json], T], frame: Json) -> T:
        def run() -> T:
            principal = self.principal.rechecked()
            use_preferences(principal.user)
            return command(Asker(principal, on_stored=self._join), frame)

        return await in_thread(run)

    def _join(self, turn: Turn) -> None:
        if self._is_open:
            self._note_subscription(turn.conversation)
            hub.join(turn.conversation.pk, self)

    async def _follow(self, conversation: Conversation, **what: Any) -> None:
        await follow(self, conversation, drained=self._outbox.drained, **what)
        if self._is_open:
            self._note_subscription(conversation)
        else:
            hub.leave(conversation.pk, self)

    def _note_subscription(self, conversation: Conversation) -> None:
        if self._subscriptions.get(conversation.public_id) != conversation.pk:
            self._unsubscribe(conversation.public_id)
        self._subscriptions.pop(conversation.public_id, None)
        self._subscriptions[conversation.public_id] = conversation.pk
        if len(self._subscriptions) > MOST_SUBSCRIPTIONS:
            self._unsubscribe(next(iter(self._subscriptions)))

    def _unsubscribe(self, public_id: str) -> None:
        if public_id in self._subscriptions:
            hub.leave(self._subscriptions.pop(public_id), self)

    def _let_go(self) -> None:
        self._outbox.close()
        for public_id in list(self._subscriptions):
            self._unsubscribe(public_id)
        if self._list:
            _remove(hub.list_watchers, self._list, self)
        if self._is_open:
            _remove(open_sockets, self.principal.user.pk, self)
        self._is_open = False

    async def _close(self, code: int) -> None:
        with suppress(TimeoutError, OSError, RuntimeError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self.close(code)
                return
        # A client that does not read cannot be told.
        if self._task:
            self._task.cancel()


async def close_signed_out(sockets: Iterable[ChatSocket] | None = None) -> None:
    """For every socket from time to time too, since keys expire and an event between processes can be lost."""
    sockets = [each for group in open_sockets.values() for each in group] if sockets is None else list(sockets)
    if sockets:
        invalid = set(map(id, await in_thread(no_longer_valid, [each.principal for each in sockets])))
        for each in sockets:
            if id(each.principal) in invalid:
                each.end(SIGNED_OUT)


def _admit(headers: dict[str, str]) -> Principal:
    principal = identify(headers.get("authorization", ""), parse_cookie(headers.get("cookie", "")))
    if principal is None:
        raise signed_out()
    signals.socket_opened.send(ChatSocket, principal=principal)
    return principal


def _remove(groups: defaultdict[Any, set[Any]], key: object, member: object) -> None:
    groups[key].discard(member)
    if not groups[key]:
        del groups[key]


def _recheck(event: bus.Event) -> None:
    if sockets := open_sockets.get(event["account"]):
        loops.spawn(close_signed_out(list(sockets)))


def _leave_moved(event: bus.Event) -> None:
    for each in open_sockets.get(event["account"], ()):
        if each.principal.only_project:
            each.leave(set(event["conversations"]))


bus.listen(events.MOVED, _leave_moved)
bus.listen(CREDENTIALS_CHANGED, _recheck)
