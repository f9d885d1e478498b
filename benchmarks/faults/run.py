"""One run: clients chat, faults come at even steps, and afterwards all is checked."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from benchmarks.faults import audit
from benchmarks.faults.clients import Chatter, Record
from benchmarks.faults.cluster import Cluster
from benchmarks.faults.faults import Saboteur
from benchmarks.harness.server import Client

# After a fault this many replies must complete, with no help, before the next one comes.
RECOVERED_REPLIES = 10
RECOVERY_SECONDS = 180
INDEX_SECONDS = 600


@dataclass
class Plan:
    clients: int = 50
    turns: int = 400
    faults: int = 14
    rate: int = 20  # Turns a second, at most.
    fault_seconds: float = 1
    seed: int = 1
    only: Collection[str] = ()
    # Embedding rests for a while after Milvus has failed, so a quick run may leave this out.
    waits_for_index: bool = True


@dataclass
class Outcome:
    record: Record = field(default_factory=Record)
    faults: Counter[str] = field(default_factory=Counter)
    slowest_recovery_seconds: float = 0
    is_over: bool = False


def run(cluster: Cluster, plan: Plan, say: Callable[[str], None] = print) -> Outcome:
    outcome = Outcome()
    problems, server = outcome.record.problems, cluster.servers[0]
    clients = [server.new_user() for _ in range(plan.clients)]
    url, pause = cluster.nginx.url, plan.clients / plan.rate
    chatters = [Chatter(at, url, each.key, outcome.record, plan.seed, pause) for at, each in enumerate(clients)]
    saboteur = Saboteur(cluster, problems, plan.seed, plan.fault_seconds)

    async def chat_through_faults() -> None:
        over = asyncio.Event()
        chatting = asyncio.gather(*(each.chat(over) for each in chatters))
        sabotage = asyncio.create_task(asyncio.to_thread(_sabotage, saboteur, plan, outcome, say))
        sabotage.add_done_callback(lambda _task: over.set())
        try:
            await asyncio.gather(sabotage, chatting)
        finally:
            outcome.is_over = True

    asyncio.run(chat_through_faults())
    say("Checking the history")
    tickets = cluster.desk.tickets()
    for chatter, client in zip(chatters, clients, strict=True):
        problems += audit.problems_of(chatter, client, tickets)
    say(f"{len(problems)} problems so far. Waiting for the index to catch up")
    _check_recovery(cluster, clients if plan.waits_for_index else [], problems)
    # Last, since the jobs that catch up send text too.
    tally, secrets = cluster.provider.tally(), [secret for each in chatters for secret in each.secrets]
    if tally["mixed"]:
        problems.append(f"{tally['mixed']} prompts held the words of two users")
    problems += [f"The model was not given the file of {mark}" for mark in tally["unread"]]
    problems += audit.leaks(secrets, tally["secrets"])
    sent = [turn for each in chatters for turn in each.sent]
    outcome.record.mix.update(
        {
            "steps": sum(len(each.steps) for each in sent),
            "tickets": len(tickets),
            "approvals": sum(each.is_approved for each in sent),
            "files": sum(each.document is not None for each in sent),
            "secrets sent, then forgotten": sum(
                each.forgotten_at is not None and each.word in tally["secrets"] for each in secrets
            ),
        }
    )
    for client in clients:
        client.close()
    return outcome


def _sabotage(saboteur: Saboteur, plan: Plan, outcome: Outcome, say: Callable[[str], None]) -> None:
    record = outcome.record
    coming: list[Callable[[], None]] = []

    def wait_for(what: str, count: Callable[[], int], wanted: float) -> None:
        seen, progressed_at = count(), time.monotonic()
        while (now := count()) < wanted:
            if now > seen:
                seen, progressed_at = now, time.monotonic()
            elif outcome.is_over or time.monotonic() - progressed_at > RECOVERY_SECONDS:
                raise RuntimeError(f"The site has stopped {what}: {record}")
            time.sleep(0.05)

    for number in range(1, plan.faults + 1):
        wait_for("answering", record.ended.total, plan.turns * number / (plan.faults + 1))
        if not coming:
            coming = [each for each in saboteur.faults() if not plan.only or each.__name__ in plan.only]
            saboteur.random.shuffle(coming)
        fault, known = coming.pop(), len(record.problems)
        fault()
        repaired_at = time.monotonic()
        wait_for("completing replies", lambda: record.ended["complete"], record.ended["complete"] + RECOVERED_REPLIES)
        outcome.faults[fault.__name__] += 1
        outcome.slowest_recovery_seconds = max(outcome.slowest_recovery_seconds, time.monotonic() - repaired_at)
        say(" ".join([f"{number:4} {fault.__name__:24} {record.ended.total():6} turns", *record.problems[known:]]))
    wait_for("answering", record.ended.total, plan.turns)


def _check_recovery(cluster: Cluster, clients: list[Client], problems: list[str]) -> None:
    deadline = time.monotonic() + INDEX_SECONDS
    try:
        for client in clients:
            client.wait_until_indexed(deadline - time.monotonic())
    except TimeoutError as error:
        problems.append(f"The index did not catch up: {error}")
    for server in cluster.servers:
        with Client(server.url) as client:
            if (state := client.get("/readyz").json())["status"] != "ok":
                problems.append(f"A server is still {state}")
    if cluster.worker.process is None or cluster.worker.process.poll() is not None:
        problems.append("The worker has ended")
