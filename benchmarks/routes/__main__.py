"""Times every route, socket frame, page, admin list and command, and prints the slowest first.

The site has 1,000 users and a million messages. A newcomer has almost none of them, and a veteran 100,000.
"""

import argparse
import itertools
import json
import sys
import uuid
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness.desk import Desk
from benchmarks.harness.provider import Provider
from benchmarks.harness.service import CACHE
from benchmarks.harness.timing import progress
from benchmarks.routes import report, site
from benchmarks.routes.probe import ProbedServer
from benchmarks.routes.scenarios import (
    accounts,
    bulk,
    chats,
    cold,
    commands,
    documents,
    frames,
    integrations,
    memory,
    oauth,
    pages,
    projects,
    sharing,
    tools,
)
from benchmarks.routes.visitor import Samples, Visitor

Scenario = Callable[[Visitor], None]
NEWCOMER, VETERAN, ADMIN = "newcomer", site.VETERAN, site.ADMIN
BOTH = (NEWCOMER, VETERAN)
# For each group: who does it, and its scenarios.
REPEATED: dict[str, tuple[tuple[str, ...], list[Scenario]]] = {
    "memory": (BOTH, [memory.recall, memory.facts, memory.graph]),
    "forgetting": (BOTH, [memory.forgetting]),
    "chats": (BOTH, [chats.lists, chats.short_conversation, chats.longest_conversation]),
    "extras": (BOTH, [sharing.grants, chats.images, chats.end_users, oauth.connected_app]),
    "tools": (BOTH, [tools.settings, tools.each_tool]),
    "frames": (BOTH, [frames.frames, cold.expired_window]),
    "v1": (BOTH, [integrations.completions, integrations.responses, integrations.conversations, integrations.mcp]),
    "documents": (BOTH, [documents.collection, documents.attached]),
    "accounts": ((VETERAN,), [accounts.profile, accounts.life_of_an_account]),
    "pages": (BOTH, [pages.pages]),
    "admin": ((ADMIN,), [pages.admin, pages.operations]),
}
ONCE: dict[str, tuple[tuple[str, ...], list[Scenario]]] = {
    "links": (BOTH, [sharing.links]),
    "projects": (BOTH, [projects.project]),
    "models": ((ADMIN,), [pages.second_model]),
    "export": (BOTH, [bulk.exports]),
    "commands": ((ADMIN,), [commands.commands]),
    "import": ((VETERAN,), [cold.beside_bulk_work]),
    "restart": (BOTH, [cold.after_restart]),
    # After the others, since rebuilding the longest conversation goes on for a long time.
    "edit": (BOTH, [cold.after_an_early_edit]),
    "backup": ((ADMIN,), [commands.backup]),
}
GROUPS = REPEATED | ONCE


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.routes", description=__doc__)
    usual = [group for group in GROUPS if group != "backup"]
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=usual, help="default: all but backup")
    parser.add_argument("--database-url", help="an empty MySQL database, which is seeded and kept (default: SQLite)")
    parser.add_argument("--redis-url", help="default: the in-process cache")
    parser.add_argument("--scale", type=float, default=1, help="of the site; 0.1 seeds ten times as fast")
    parser.add_argument("--rounds", type=int, default=3, help="every second round is in Chinese (default: 3)")
    parser.add_argument("--prepare", action="store_true", help="only seed the site, if it is missing or out of date")
    parser.add_argument("--cache", type=Path, default=CACHE, help="for the seeded site (default: %(default)s)")
    parser.add_argument("--json", type=Path, help="save the figures here, with the SQL of each piece of work")
    return parser.parse_args()


def arrive(server: ProbedServer, who: str) -> Visitor:
    if who != NEWCOMER:
        return Visitor(server, who, site.LONG_CONVERSATION)
    server.sign_in(username := f"{NEWCOMER}-{uuid.uuid4().hex[:8]}", register=True)
    visitor = Visitor(server, username, "first")
    for conversation in (visitor.conversation, visitor.other_conversation):
        visitor.api.store(conversation, visitor.writer.conversation(4))
    return visitor


def run(server: ProbedServer, groups: list[str], rounds: int) -> tuple[Samples, list[str]]:
    """Returns the samples and what failed."""
    visitors, failures = {who: arrive(server, who) for who in (*BOTH, ADMIN)}, []
    # What loads at first use is timed by the restart group.
    visitors[VETERAN].api.get("/api/memory/recall/", params={"q": "hello"})
    server.settle(60)
    for group in groups:
        progress(group)
        people, scenarios = GROUPS[group]
        for number, who, scenario in itertools.product(range(rounds if group in REPEATED else 1), people, scenarios):
            visitors[who].chinese = number % 2 == 1
            try:
                scenario(visitors[who])
            except Exception as error:
                failures.append(f"{scenario.__name__}, {who}: {error!r}")
        # The access cookie lasts only minutes.
        for visitor in visitors.values():
            visitor.browser.post("/api/auth/refresh/")
    for visitor in visitors.values():
        visitor.leave()
    return {who: visitor.samples for who, visitor in visitors.items()}, failures


def main() -> None:
    options = parse_arguments()
    env = {"DATABASE_URL": options.database_url or "", "REDIS_URL": options.redis_url or ""}
    with Provider() as provider, Desk() as desk:
        folder = site.prepare(provider, options.cache.resolve(), env, options.scale)
        if options.prepare:
            return
        with ProbedServer(provider, folder, env | desk.settings) as server:
            desk.add_to(server)
            schema = server.sign_in(ADMIN).get("/api/schema/", params={"format": "json"}).json()
            samples, failures = run(server, options.groups, options.rounds)
    lines = report.summarise(samples)
    print(report.table(lines))
    if GROUPS.keys() - {"backup"} <= set(options.groups):
        print("\nNot timed:", *report.untimed(schema, lines), sep="\n  ")
    if options.json:
        options.json.write_text(json.dumps(lines, indent=1, ensure_ascii=False))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
