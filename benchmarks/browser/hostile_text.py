"""Checks that the page takes linear time on generated text of the kind that a looping model writes.

python -m benchmarks.browser.hostile_text
"""

import shutil
from contextlib import closing

from playwright.sync_api import sync_playwright

from benchmarks.browser.paced_provider import PacedProvider
from benchmarks.browser.processor import cpu_clock
from benchmarks.harness.server import Server
from benchmarks.harness.tables import markdown, number

GROWTH = 8
NOISE_MS = 50
# Each is a start, and a piece that is repeated after it.
MARKS = [
    "*a ",
    "**a",
    "_a_",
    "~~a",
    "`a",
    "``a`",
    "[a](",
    "[",
    "![a]",
    "[^1]",
    "<a ",
    "<!--",
    "&a",
    "a@",
    "www.",
    "http://中",
]
MATHS = ["$a", "$$a", "$1 ", "\\(", "\\[a", "\\"]
LINES = [
    "a\n",
    "a\n\n",
    "# a\nb\n",
    "- a\n",
    "> a\nb\n",
    "- |-|\n",
    "a|b\n",
    "[a]: b\n",
    "a\n[^1]: b\n",
    "$$\n\n",
    "\\[\n\n",
]
PROSE = [
    *(("", piece) for piece in (*MARKS, *MATHS, *LINES, "a", " \n", "中", "```md\n", "<div>\n", "a|b\n-|-|-\n")),
    *((start, " ") for start in ("a", "# a", "- a", "[a](", "[a]:", "a|b\n-|-", "```a")),
    *(("a|b\n-|-\n", piece) for piece in ("|", "`|", "$|", "\\(|", "a|b\n")),
]
CODE = [
    (f"```{language}\n", piece * 20 + "\n")
    for language in ("js", "python", "html", "css", "bash", "cpp")
    for piece in (" ", "a ", "(", "<a ")
]
# With the largest size of each: a message's limit, and the limit of highlighting.
TRIALS = [("parse", PROSE, 1_000_000), ("draw", PROSE, 24_000), ("colour", CODE, 100_000)]

LOAD = """async () => {
    const base = document.querySelector("script[type=module]").src;
    const paths = ["../markdown/markdown.js", "../markdown/parse.js", "../lib/view.js"];
    paths.push("../../vendor/highlight/highlight.min.js");
    const modules = await Promise.all(paths.map((path) => import(new URL(path, base))));
    const [{ Markdown }, { lex }, { h, render }, { default: highlighter }] = modules;
    const place = document.body.appendChild(document.createElement("div"));
    const works = {
        parse(text) { try { lex(text) } catch (error) { if (!(error instanceof RangeError)) throw error } },
        draw(text) { render(h(Markdown, { text, streaming: true }), place); place.offsetHeight; render(null, place) },
        colour: (text) => highlighter.highlight(text, { language: text.slice(3, text.indexOf("\\n")) }),
    };
    window.work = ([name, start, piece, size]) => void works[name](start + piece.repeat(size / piece.length) + "x");
}"""


def main() -> None:
    rows = [["Work", "Start and repeated piece", "Characters", "CPU ms", f"Times that of 1/{GROWTH} the size"]]
    with (
        PacedProvider() as provider,
        Server(provider, env={"LONGTHREAD_EMBEDDING_MODEL": "off"}) as server,
        closing(server.sign_in("reader", register=True)) as client,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.add_cookies(
            [{"name": name, "value": client.cookies[name], "url": server.url} for name in client.cookies]
        )
        page.goto(server.url)
        page.evaluate(LOAD)
        cpu_seconds = cpu_clock(page)

        def cost(*job: object) -> float:
            before = cpu_seconds()
            page.evaluate("(job) => work(job)", job)
            return (cpu_seconds() - before) * 1000

        for work, shapes, size in TRIALS:
            costs = [(cost(work, *shape, size // GROWTH), cost(work, *shape, size), shape) for shape in shapes]
            slowest = max(costs, key=lambda each: each[1])
            steepest = max(costs, key=lambda each: (each[1] > NOISE_MS, each[1] / each[0]))
            for kind, (small, large, shape) in (("slowest", slowest), ("steepest", steepest)):
                name = f"`{shape!r}`".replace("|", "\\|")
                rows.append([f"{work}, {kind} of {len(shapes)}", name, *map(number, (size, large, large / small))])
    print(markdown(rows))


if __name__ == "__main__":
    main()
