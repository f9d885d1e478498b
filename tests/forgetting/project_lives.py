"""Lives in which chats move between projects. What was told on one side of a boundary must reach no other."""

import json

from tests.forgetting.lives import Life
from tests.projects.helpers import all_that_a_key_learns, move, project
from tests.tools.script import calling, together

QUESTIONS = ["What do you know about me?", "What did we talk about last time?", "我们上次聊了什么？"]


class LifeWithProjects(Life):
    def live(self):
        self.projects = [project(self.user, "Work"), project(self.user, "Folder", isolated=False)]
        self.keys = {
            None: self.user.with_key(personal=True, remember=True),
            self.projects[0]: self.user.with_key(project=self.projects[0], remember=True),
        }
        self.probes = 0
        return super().live()

    def _do_something(self):
        super()._do_something()
        if self.random.random() < 0.6:
            stored = [each["id"] for each in self.user.get("/api/conversations/", limit=100)["results"]]
            chosen = self.random.sample(stored, self.random.randint(1, min(2, len(stored))))
            move(self.user, self.random.choice([None, *self.projects, self.projects[0]]), *chosen)

    def _forget(self, secret):
        if secret.chat not in self.deleted:
            self._look_from_each_side(secret)
            move(self.user, None if self._side_of(secret) else self.projects[0], secret.chat)
            if self.random.random() < 0.5:  # Else the replies may still be waiting for their test.
                self.site.run_delayed_jobs()
            self._look_from_each_side(secret)
        super()._forget(secret)

    def _reading(self, chat):
        return calling("read_chat", id=chat)

    def _side_of(self, secret):
        place = self.user.get(f"/api/conversations/{secret.chat}/")["project"]
        return place if place == self.projects[0] else None

    def _look_from_each_side(self, secret):
        home = self._side_of(secret)
        for side, key in self.keys.items():
            self.probes += 1
            chat, seen = f"probe{self.probes}", []
            for question in (secret.question, self.random.choice(QUESTIONS)):
                self.user.ask(chat, question, settings={"project": side})
                seen.append(self.provider.requests[-1]["messages"])
            self.provider.queue(
                together(calling("search_memory", query=secret.question), *map(self._reading, self.chats))
            )
            self.user.ask(chat, "Look it up")
            seen.append(self.provider.requests[-1]["messages"])
            seen.append(all_that_a_key_learns(key, self.provider, secret.question, *secret.signs))
            text = json.dumps(seen, ensure_ascii=False)
            if side != home and secret.is_in(text):
                at = max(text.lower().find(sign.lower()) for sign in secret.signs)
                self.leaks.append((f"{secret.way} from {home} to {side}", text[max(0, at - 300) : at + 60]))
            elif side == home and secret.way != "file":
                self.outcome.update({"sought at home": 1, "found at home": secret.is_in(text)})
