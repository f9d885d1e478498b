"""Schemathesis against the site's own OpenAPI schema. SCHEMA_EXAMPLES=50 makes a longer run."""

import os
import re

import hypothesis
import pytest

from tests.gateway.talk import history

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", "2"))
# These hash passwords or end the caller's login, or make the server call an address that the request names.
LEFT_OUT = r"^/api/(auth/(delete|login|logout|password|refresh|register)|devices/\{id\}|providers)/"
METHODS = ("post", "get", "patch", "put", "delete")


class Prober:
    """Made-up ids get no further than a 404, so most cases are given those of things that exist."""

    def __init__(self, caller):
        self.caller, self.problems = caller, {}
        self.ids = {"conversations": "chat", "messages": 2}

    def probe(self, case, uses_real_ids):
        from schemathesis.checks import not_a_server_error
        from schemathesis.specs.openapi import checks

        if uses_real_ids:
            self._use_real_ids(case)
        cookies = self.caller.session.cookies.get_dict()
        headers = {"X-CSRFToken": cookies["csrftoken"]}
        response = case.call(self.caller.url, headers=headers, cookies=cookies, timeout=60)  # A turn may wait for OCR.
        fits = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
        try:
            case.validate_response(response, checks=[not_a_server_error, *fits])
        except BaseException as failure:  # Schemathesis's group of failures is no Exception.
            self.problems.setdefault(case.operation.label, str(failure))
        if case.method == "POST" and response.status_code < 300 and response.content.startswith(b"{"):
            self.ids.setdefault(case.path.strip("/").rpartition("/")[2], response.json().get("id"))

    def _use_real_ids(self, case):
        if "/conversations/{" in case.path:
            stored = self.caller.post("/api/conversations/chat/messages/", history("A question", "An answer"))[-1]
            self.ids |= {"messages": stored["seq_id"], "items": f"msg_{stored['id']}"}
        for kind, name in re.findall(r"([\w-]+)/\{(\w+)\}", case.path):
            case.path_parameters[name] = self.ids.get(kind) or case.path_parameters[name]
        for fields in (case.query, case.body, case.headers):
            for name in ("model", "end_user", "previous_response_id", "X-Conversation-Id"):
                if hasattr(fields, "keys"):
                    fields.pop(name, None)


@pytest.mark.once
@pytest.mark.timeout(60 * EXAMPLES)
def test_generated_requests_get_answers_that_fit_the_schema(alice, unlimited):
    import schemathesis

    described = schemathesis.openapi.from_dict(alice.get("/api/schema/")).exclude(path_regex=LEFT_OUT)
    operations = [result.ok() for result in described.get_all_operations()]
    seeded = hypothesis.settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    prober, mostly = Prober(alice), hypothesis.strategies.sampled_from([True, True, False])
    for operation in sorted(operations, key=lambda each: (METHODS.index(each.method.lower()), len(each.path))):

        @seeded
        @hypothesis.given(operation.as_strategy(), mostly)
        def run(case, uses_real_ids):
            prober.probe(case, uses_real_ids)

        run()
    assert len(operations) > 50
    assert not prober.problems, "\n\n".join(f"{label}: {text}" for label, text in prober.problems.items())
    alice.get("/api/auth/me/")  # Had the login ended, every answer would have been a 401.
