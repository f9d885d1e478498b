import signal

import pytest
from django.db import connection

from tests.support.process import ServerProcess
from tests.tools.script import calling, results, step_in
from tests.tools.ticket_server import add_server


@pytest.mark.once
def test_after_a_kill_finished_steps_are_there_and_no_effect_is_repeated(db, tmp_path, provider, ticket_server):
    if connection.vendor == "sqlite":  # Copying the empty database spares the server its migrations.
        connection.cursor().execute("VACUUM INTO %s", [str(tmp_path / "longthread.sqlite3")])
    filing = calling("desk__file_ticket", title="Once")
    provider.queue(filing, calling("desk__file_ticket", title="Never"), filing, "It was filed already.")
    with ServerProcess(tmp_path, provider) as server:
        add_server(owner := server.first_admin(), ticket_server)
        owner.socket().say("chat", "File it")
        owner.post(step_in(owner, "waiting")["url"], {"approve": True, "always": False})
        step_in(owner, "done")
        step_in(owner, "waiting")
        server.stop(signal.SIGKILL)
        server.start()
        step_in(owner, "denied")
        assert owner.messages("chat")[-1]["status"] == "interrupted"
        reply = owner.post("/api/conversations/chat/messages/2/continue/")["reply"]
        owner.close()
    assert [each["status"] for each in reply["steps"]] == ["done", "denied", "failed"]
    assert "Filed as T-1" in results(provider)[0] and len(ticket_server.filed) == 1
