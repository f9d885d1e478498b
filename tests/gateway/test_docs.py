"""Runs each example in the docs that uses LONGTHREAD, the site's address, or KEY, a personal API key."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
USES_THE_SITE = re.compile(r"\b(LONGTHREAD|KEY)\b(?!=)")
# By itself, curl succeeds whatever the status.
STRICT_SHELL = 'set -euo pipefail\ncurl() { command curl --fail --silent --show-error "$@"; }\n'

pytestmark = pytest.mark.once


def examples(page):
    fences = [token for token in MarkdownIt().parse(page.read_text("utf-8")) if token.type == "fence"]
    return [each for each in fences if each.info in ("python", "bash") and USES_THE_SITE.search(each.content)]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if examples(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, alice, monkeypatch, tmp_path, unlimited):
    variables = {"LONGTHREAD": alice.url, "KEY": alice.with_key(personal=True).key, "NO_PROXY": "127.0.0.1"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in examples(page):
        line = example.map[0] + 1
        if example.info == "python":
            # On a thread, since the browser tests leave a loop running on this one.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(exec, compile("\n" * line + example.content, page, "exec"), names).result()
        else:
            command = ["bash", "-c", STRICT_SHELL + example.content]
            run = subprocess.run(command, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True)
            assert run.returncode == 0, f"{page.name}, line {line}:\n{run.stdout}{run.stderr}"
