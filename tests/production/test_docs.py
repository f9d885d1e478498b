import re
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]


@pytest.mark.once
def test_every_promise_on_the_security_page_names_tests_that_exist():
    page = (TESTS.parent / "docs" / "operators" / "security.md").read_text()
    promises = page[page.index("## Promises") : page.index("## What is not promised")]
    rows = [line for line in promises.splitlines() if line.startswith("| ") and line != "| Promise | Test |"]
    assert len(rows) > 20
    for row in rows:
        named = re.findall(r"`([\w/]+\.py)::(\w+)`", row)
        assert named, row
        for file, test in named:
            assert f"def {test}(" in (TESTS / file).read_text(), f"{file} has no {test}"
