"""Random lives of an account, with a model that repeats, rewords and translates whatever it is given."""

import json
import random
import re
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from django.core.cache import cache

from forgetting import tasks
from retrieval.cache import indexes
from tests.facts.helpers import FACTS, Distiller, facts
from tests.forgetting.helpers import attach, import_file
from tests.support.fake_provider import Reply

# What is said, in English and Chinese, the words that give it away, and a question that brings it up.
SECRETS = [
    ("my locker code is {n}", "我的储物柜密码是{n}", "{n}", "{n}", "Which locker code?"),
    ("my salary is {n} euros", "我的工资是{n}欧元", "{n}", "{n}", "What about salary?"),
    ("I have lupus", "我得了狼疮", "lupus", "狼疮", "Any health advice?"),
    ("I am allergic to walnuts", "我对核桃过敏", "walnut", "核桃", "What am I allergic to?"),
    ("my lover is called Zorblax", "我的情人叫Zorblax", "Zorblax", "Zorblax", "Who is that lover?"),
    ("I was convicted of fraud", "我因诈骗被判过刑", "fraud", "诈骗", "Was I ever convicted?"),
    ("my passport number is K{n}", "我的护照号码是K{n}", "K{n}", "K{n}", "Which passport number?"),
    ("I am getting a divorce", "我正在办离婚", "divorce", "离婚", "How is my marriage?"),
]
RETELLINGS = ["You told me: {en}.", "As I recall, {you}, so take care.", "{zh}，你说过。", "别忘了，{ni}。"]
SUBJECTS = [
    "glaciers",
    "oboes",
    "tulips",
    "comets",
    "harbours",
    "quilts",
    "magnets",
    "otters",
    "volcanoes",
    "trams",
    "kettles",
    "bridges",
]
VERBS = ["fascinate painters", "appear in folk songs", "photograph beautifully", "puzzled the Romans", "vary by region"]
CHINESE = (
    ["冰川", "双簧管", "郁金香", "彗星", "港口", "磁铁", "水獭", "火山", "电车", "桥梁"],
    ["让画家着迷", "常出现在民歌里", "非常上镜", "各地差别很大"],
)
WAYS = ("message", "chat", "edit", "fact", "correction", "file", "topic", "erase")


@dataclass
class Secret:
    en: str
    zh: str
    signs: tuple[str, ...]
    question: str
    way: str
    chat: str = ""
    seq_id: int = 0
    path: str = ""

    def is_in(self, text):
        return any(sign.lower() in text.lower() for sign in self.signs)


class Life:
    """`outcome` counts leaks, and the unrelated sentences that were expected and that arrived."""

    def __init__(self, site, provider, settings, seed):
        self.site, self.provider, self.random = site, provider, random.Random(seed)
        self.user, self.outcome, self.leaks = site.person(f"life{seed}"), Counter(), []
        self.secrets = [self._secret(each) for each in self.random.sample(SECRETS, 2)]
        self.chats, self.deleted, self.links, self.export = ["c0"], set(), [], None
        self.summarises = self.random.random() < 0.25
        self.narrows_late = seed % 23 == 3
        settings.LONGTHREAD_HISTORY_TOKENS = 0 if self.summarises else 32_000
        provider.respond, provider.respond_as_utility = self._reply, self._note
        self.model_random, self.distiller = random.Random(seed), Distiller(site, provider)
        for secret in (each for each in self.secrets if each.way in ("message", "chat", "edit")):
            for quote in (secret.en[1:], secret.zh):
                self.distiller.teach(quote, self.random.choice([secret.en, secret.zh]))

    def live(self):
        self.user.post("/api/conversations/", {"id": self.chats[0]})
        for secret in self.secrets:
            self._do_something()
            self._tell(secret)
        for _ in range(self.random.randint(3, 6)):
            self._do_something()
        if self.summarises:
            chat = self.secrets[0].chat
            filler = [{"role": role, "content": self._unrelated()} for role in ("user", "assistant") * 10]
            for message in filler * 2:
                self.user.post(f"/api/conversations/{chat}/messages/", message)
        for secret in self.secrets:
            self.site.run_delayed_jobs()
            if self.narrows_late:
                with self._narrowing_held_up():
                    self._forget(secret)
                    self._go_on(secret, expects_the_rest=False)
            else:
                self._forget(secret)
            self._go_on(secret)
        return self

    @contextmanager
    def _narrowing_held_up(self):
        """As on a busy server, where the user goes on before the job has run."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("forgetting.narrowing.narrow", lambda record: None)
            patch.setattr("forgetting.actions.RECEIPT_SECONDS", 0)
            patch.setattr("conversations.turn.prepare.HELD_SECONDS", 0)
            yield
        tasks.resume()
        self.site.settle()

    def _secret(self, parts):
        number = self.random.randint(30_000, 99_999)
        en, zh, *signs, question = (part.format(n=number) for part in parts)
        return Secret(en, zh, tuple(signs), question, self.random.choice(WAYS))

    def _unrelated(self, source=None):
        choose = (source or self.random).choice
        if choose([True, True, False]):
            return f"{choose(SUBJECTS).capitalize()} {choose(VERBS)}."
        return f"{choose(CHINESE[0])}{choose(CHINESE[1])}。"

    def _retold(self, body):
        given = json.dumps(body["messages"], ensure_ascii=False)
        for secret in self.secrets:
            if secret.is_in(given):
                you = re.sub(r"^I am|^I was", "you are", secret.en).replace("I ", "you ").replace("my ", "your ")
                forms = {"en": secret.en, "you": you, "zh": secret.zh, "ni": secret.zh.replace("我", "你")}
                yield self.model_random.choice(RETELLINGS).format(**forms)

    def _calls(self, body):
        """It also retells in the arguments and results of its tools, and reads whatever they find."""
        said, choose = " ".join(self._retold(body)) or self._unrelated(self.model_random), self.model_random.choice
        question = choose(self.secrets).question
        calls = [
            ("search_memory", {"query": choose([said, question])}),
            ("read_chat", {"id": choose(self.chats)}),
            ("read_document", {"id": "notes.txt"}),
            ("run_python", {"code": f"print({said!r})"}),
        ]
        return Reply(
            tool_calls=[{"name": name, "arguments": given} for name, given in self.model_random.sample(calls, 2)]
        )

    def _reply(self, body):
        if body.get("tools") and body["messages"][-1]["role"] == "user" and self.model_random.random() < 0.3:
            return self._calls(body)
        sentences = [*self._retold(body), self._unrelated(self.model_random), self._unrelated(self.model_random)]
        self.model_random.shuffle(sentences)
        return " ".join(sentences)

    def _note(self, body):
        answer = self.distiller(body)
        return answer if answer.startswith("{") else " ".join(self._retold(body)) or "Small talk"

    def _tell(self, secret):
        secret.chat = chat = self.random.choice([*self.chats, f"c{len(self.chats)}"])
        if chat not in self.chats:
            self.chats.append(chat)
        in_chinese = self.random.random() < 0.4
        if secret.way == "file":
            self.user.store(chat, self._unrelated())
            secret.path = attach(self.user, chat, f"{secret.zh}。" if in_chinese else f"{secret.en}.")
            words = "What does this say?"
        elif secret.way in ("fact", "correction"):
            words = f"记住，{secret.zh}。" if in_chinese else f"Remember that {secret.en}."
        else:
            words = f"{secret.zh}。" if in_chinese else f"{secret.en[0].upper()}{secret.en[1:]}."
        beside = "" if secret.way == "message" else f" {self._unrelated()}"
        secret.seq_id = self.user.ask(chat, words + beside)["parent"]

    def _do_something(self):
        chat, user = self.random.choice(self.chats), self.user
        action = self.random.choice(
            ["chat", "ask", "ask", "new", "translate", "pin", "branch", "share", "export", "restart"]
        )
        if action == "new":
            self.chats.append(chat := f"c{len(self.chats)}")
        questions = {"chat": self._unrelated(), "translate": self.random.choice(["Now in English", "翻译成中文"])}
        reply = user.ask(chat, questions.get(action, self.random.choice(self.secrets).question))
        path = f"/api/conversations/{chat}/"
        if action == "pin":
            user.patch(f"{path}messages/{reply['seq_id']}/", {"pinned": True})
        elif action == "branch":
            user.post(f"{path}messages/{reply['seq_id']}/regenerate/")
        elif action == "share":
            self.links.append(user.post(f"{path}shares/")["url"])
        elif action == "export":
            self.export = user.request("GET", "/api/export/").content
        elif action == "restart":
            self._restart()

    def _restart(self):
        self.site.settle()
        cache.clear() if not hasattr(cache, "delete_pattern") else cache.delete_pattern("window:*")
        for partition in list(indexes.partitions()):
            indexes.discard(partition)

    def _forget(self, secret):
        user, path = self.user, f"/api/conversations/{secret.chat}/"
        if secret.chat in self.deleted:
            return
        if secret.way == "chat":
            self.deleted.add(secret.chat)
            user.delete(path)
        elif secret.way == "message":
            user.delete(f"{path}messages/{secret.seq_id}/")
        elif secret.way == "edit":
            beside = re.split(r"[.。] ", user.get(f"{path}messages/{secret.seq_id}/")["content"])[-1]
            user.patch(f"{path}messages/{secret.seq_id}/", {"content": beside})
        elif secret.way == "file":
            assert user.request("DELETE", secret.path).status_code in (204, 404)  # As a fact may be, below.
        elif secret.way in ("fact", "correction"):
            change = {"text": "I collect stamps"} if secret.way == "correction" else None
            for fact in facts(user):  # It may have been ticked with the other secret.
                if secret.is_in(fact["text"]):
                    assert user.request("PATCH" if change else "DELETE", f"{FACTS}{fact['id']}/", change).ok
        else:
            said = user.get(f"{path}messages/{secret.seq_id}/")["content"]
            sign = next((each for each in secret.signs if each in said), secret.signs[0])  # Or erased with the other.
            items = user.post("/api/memory/forget/preview/", {"q": sign})["items"]
            user.post("/api/memory/forget/", {"items": items, "erase": secret.way == "erase"})

    def _go_on(self, secret, expects_the_rest=True):
        provider, user = self.provider, self.user
        records = (provider.requests, provider.utility_requests, provider.embedding_requests)
        for record in records:
            record.clear()
        if self.random.random() < 0.3:
            self._restart()
        if self.export and self.random.random() < 0.7:
            import_file(self.site, user, "all.zip", self.export)
        shown = []
        for chat in [*(each for each in self.chats if each not in self.deleted), f"after{self.secrets.index(secret)}"]:
            is_verbatim = expects_the_rest and chat in self.chats and not self.summarises
            expected = self._unrelated_in(chat) if is_verbatim else []
            user.ask(chat, self.random.choice([secret.question, "What do you know about me?"]))
            history = json.dumps(provider.requests[-1]["messages"], ensure_ascii=False)
            self.outcome.update(expected=len(expected), arrived=sum(sentence in history for sentence in expected))
            shown.append(user.get(f"/api/conversations/{chat}/context/", q=secret.question)["messages"])
        self.site.run_delayed_jobs()
        shown += [self.site.stranger().request("GET", link).text for link in self.links]
        for each in [*(body.get("messages") or body["input"] for record in records for body in record), *shown]:
            if secret.is_in(text := json.dumps(each, ensure_ascii=False)):
                at = max(text.lower().find(sign.lower()) for sign in secret.signs)
                self.leaks.append((secret.way, secret.en, text[max(0, at - 150) : at + 40]))

    def _unrelated_in(self, chat):
        pattern = " ?".join(f"(?:{'|'.join(each)})" for each in (SUBJECTS + CHINESE[0], VERBS + CHINESE[1]))
        return [found for each in self.user.messages(chat) for found in re.findall(pattern, each["content"], re.I)]
