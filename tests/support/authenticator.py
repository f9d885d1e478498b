"""An authenticator app, written from RFC 6238 so that it shares no code with the site's."""

import base64
import hmac
import time

from tests.support.clients import PASSWORD


class App:
    def __init__(self, secret):
        self.secret, self.used = secret, 0

    def code(self, step):
        digest = hmac.digest(base64.b32decode(self.secret), step.to_bytes(8), "sha1")
        return f"{int.from_bytes(digest[digest[-1] & 15 :][:4]) % 2**31 % 10**6:06}"

    def next_code(self):
        """The site takes each code once, and one a step early: so there are two before a test would have to wait."""
        self.used = max(self.used + 1, int(time.time()) // 30)
        return self.code(self.used)


def turn_on(caller, **proof):
    app = App(caller.post("/api/auth/two-factor/secret/")["secret"])
    body = {"secret": app.secret, "code": app.next_code(), "password": PASSWORD, **proof}
    app.recovery_codes = caller.post("/api/auth/two-factor/", body)["recovery_codes"]
    return app
