import random
import re
import threading
from itertools import count

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.clients import eventually
from tests.support.fake_provider import Reply

RICH = r"""## Plan

| City | Days |
|---|--:|
| Kyoto | 3 |

1. First
   - nested **bold**

2. Second

```python
def price():
    return "<think>$5</think>"
```

$$
\int_0^1 x\,dx
$$

- [x] packed

> Quoted, with [a link](https://example.com/?a=1&b=2).
"""
# Each text, with the contents of the elements that it must give.
CASES = [
    ("**注意：**这里", {"strong": ["注意："]}),
    ("from $2bn to $4bn", {"p": ["from $2bn to $4bn"], ".formula": []}),
    ("$100-$200", {"p": ["$100-$200"], ".formula": []}),
    (r"So \(x^2\), typed `\(x^2\)`", {"annotation": ["x^2"], "code": [r"\(x^2\)"]}),
    ("If $a_1 < b_1$ then", {"annotation": ["a_1 < b_1"]}),
    ("需要3~5天，或7~9天", {"del": []}),
    ("见 https://example.com/a。然后", {"a": ["https://example.com/a"]}),
    ("**fine**\n\n" + "*a* " * 600, {"strong": ["fine"], "em": [], ".plain-text": ["*a* " * 600]}),
    ("Costs $5, so $y$, and\n\\[\na \\\\[2pt] b\n\\]", {"annotation": ["y", r"a \\[2pt] b"]}),
    ("0. zero\n1. one", {"ol[start='0'] > li": ["zero", "one"]}),
    ("List<String> &amp; `&amp;`", {"p": ["List<String> & &amp;"]}),
    ("$20/month, or US$ 30", {"p": ["$20/month, or US$ 30"], ".formula": []}),
    ("$20 (HK$ 150), $5/US$ 6", {".formula": []}),
    ("cd $(pwd)/$(date) or ${A}_${B} or $HOME/$(id)", {".formula": []}),
    ("$2x$, $Na^+$, $(a, b)$ and $n$(count)", {"annotation": ["2x", "Na^+", "(a, b)", "n"]}),
    (
        "Text\n| $|x|$ | b |\n|-|-|\n| `a|b` | c | d |\n|5$|6$|",
        {"annotation": ["|x|"], "td": ["a|b", "c | d", "5$", "6$"]},
    ),
    ("水[^1]，[^a-z]\n[^1]: 没有空格的脚注", {"sup button": ["1"], ".note": ["1 没有空格的脚注"]}),
    ("```markdown\n# A\n```python\nb\n```\nc\n```\nd", {"pre": ["# A ```python b ``` c"], "p": ["d"]}),
    ("> [!WARNING]\n> Hot", {".alert": ["Warning"], "blockquote": ["WarningHot"]}),
    (r"$\ce{H2O}$ $5% y$", {".katex-html": [re.compile("^HX?2.*O$"), "5%y"]}),
    (r"Bare \ce{H2O}", {"annotation": [r"\ce{H2O}"]}),
    ("|a|b|c|\n|-|-|-|\n" + r"|$\|x\|$|$P(a\|b)$|`\|\|`|", {"annotation": [r"\|x\|", "P(a|b)"], "code": ["||"]}),
    ("1. a\n7. b\n\nhandlers[name](event)", {"li[value='7']": ["b"], "> p": ["handlers[name](event)"]}),
]


def test_prices_stay_text_and_maths_and_chinese_emphasis_render(chat, alice):
    alice.post("/api/conversations/c/messages/", [{"role": "assistant", "content": text} for text, _ in CASES])
    chat.visit("/c/c")
    for index, (_text, wanted) in enumerate(CASES):
        for selector, contents in wanted.items():
            expect(chat.answers.nth(index).locator(selector)).to_have_text(contents)


def test_what_a_looping_model_writes_is_shown_plainly_rather_than_stalling_the_tab(chat, alice):
    loops = [
        "$$" + r"\frac{a}{" * 170 + "}" * 170 + "$$",
        "$$" + "a+" * 3000 + "$$",
        "$a$ " * 600,
        ">" * 300 + "deep",
        "a|" * 300 + "\n" + "-|" * 300 + "\n" + "b\n" * 100,
        "```js\nlet " + "a" * 3000 + "\n```",
    ]
    texts = [*loops, "AV" * 1000, "$x$\n```js\nlet a\n```"]
    alice.post("/api/conversations/c/messages/", [{"role": "assistant", "content": text} for text in texts])
    chat.visit("/c/c")
    expect(chat.answers.last.locator(".katex, .hljs-keyword")).to_have_count(2)
    for index in range(len(loops)):
        expect(chat.answers.nth(index).locator(".katex, .hljs-keyword, blockquote, table")).to_have_count(0)
        expect(chat.answers.nth(index)).not_to_be_empty()
    expect(chat.answers.nth(len(loops))).to_have_css("font-kerning", "none")
    expect(chat.answers.last).to_have_css("font-variant-ligatures", "no-contextual")


def test_streamed_markdown_ends_as_it_is_after_a_reload(chat, provider):
    provider.queue(Reply([RICH[at : at + 4] for at in range(0, len(RICH), 4)], delay=0.005))
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    reply = chat.visit().ask("Plan it")

    def finished_markup():
        expect(reply.locator(".hljs-keyword")).to_have_text(["def", "return"])
        expect(reply.locator(".katex-display")).to_be_visible()
        return chat.answers.inner_html()

    streamed = finished_markup()
    chat.page.reload()
    assert finished_markup() == streamed
    expect(reply.get_by_role("cell")).to_have_text(["Kyoto", "3"])
    chat.press("Copy", reply.locator(".code-block"))
    eventually(
        lambda: chat.page.evaluate("navigator.clipboard.readText()") == 'def price():\n    return "<think>$5</think>"'
    )
    assert_accessible(chat.page)


def test_markup_in_a_reply_is_inert_and_an_image_is_not_fetched(chat, provider, site):
    first = (
        "<script>window.ran = 1</script>\n\n[click](javascript:window.ran=1) "
        rf"$\href{{javascript:window.ran=1}}{{x}}$ ![chart]({site.url}/pixel.png) "
        f'<img src="{site.url}/pixel.png" onerror="window.ran = 1'
    )
    provider.queue(Reply([first, '">'], hold=(gate := threading.Event()), hold_after=1))
    fetched = []
    chat.page.on("request", lambda request: fetched.append(request.url))
    chat.visit().send("<b>Try</b>")
    for busy in ("true", "false"):
        expect(chat.replies).to_have_attribute("aria-busy", busy)
        expect(chat.answers.locator(".katex")).to_be_visible()
        expect(chat.answers).to_contain_text("<script>window.ran = 1</script>")
        expect(chat.answers.locator("script, img")).to_have_count(0)
        expect(chat.answers.locator("a:not([href^=http])")).to_have_count(0)
        expect(chat.answers.get_by_role("link", name="chart")).to_be_visible()
        gate.set()
    expect(chat.questions).to_have_text("<b>Try</b>")
    assert chat.page.evaluate("window.ran") is None
    assert not [url for url in fetched if "pixel" in url]


# Each W becomes a word of its own.
PIECES = [
    *(
        "W",
        "W W",
        "**W**",
        "*W",
        "`W|W`",
        "`W",
        "~~W~~",
        "$W|W$",
        "$5 W",
        r"\(W\)",
        "\n$$\nW\n$$\n",
        "<W>",
        "<!-- W -->",
    ),
    *("[W](W)", "[W](#W)", '[W](https://a.example/W "W")', "![W](W)", "[W][W]", "[^W]", "[^1]", "https://a.example/W"),
    *(
        "\n[^W]: W",
        "\n\n[W]: W\n",
        '\n\n[a]: https://a.example/W "W"\n',
        "\n> [!TIP] W",
        "\n> W",
        "\n# W",
        "\n- W",
        "\n3. W",
    ),
    *(
        "\n  - [x] W",
        "\n    W",
        "\n\n| W | W |\n|-|-|\n",
        "| W ",
        "\n| W | W | W |",
        "\n```W W\n",
        "\n```md\n",
        "\n```\n",
    ),
    *("\n", "\n\n", "\n---\n", "\n<div>", "，", "\\"),
]
FIRST_LOSS = """async (texts) => {
    const base = document.querySelector("script[type=module]").src;
    const { Markdown } = await import(new URL("../markdown/markdown.js", base));
    const { h, render } = await import(new URL("../lib/view.js", base));
    for (const whole of texts) {
        const page = document.createElement("div");
        for (let end = 1; end <= whole.length + 1; end++) {
            const text = whole.slice(0, end);
            render(h(Markdown, { text, streaming: end <= whole.length }), page);
            const hints = [...page.querySelectorAll("[title]")].map((each) => each.title + each.getAttribute("href"));
            const shown = page.textContent + hints.join();
            const lost = text.match(/[w词]\\d+z/g)?.find((word) => !shown.includes(word));
            if (lost) return { lost, text, shown };
        }
    }
}"""


@pytest.mark.once
def test_every_word_of_a_reply_is_on_the_page_at_every_point_of_its_stream(chat):
    chance, numbers = random.Random(21), count()
    texts = ["".join(each + chance.choice(["", " "]) for each in chance.choices(PIECES, k=9)) for _ in range(80)]
    texts = [re.sub(r"W", lambda _: f"{chance.choice('w词')}{next(numbers)}z", text) for text in texts]
    assert chat.visit().page.evaluate(FIRST_LOSS, texts) is None


@pytest.mark.once
def test_on_a_phone_a_wide_formula_scrolls_and_a_table_copies_as_text(browser, alice):
    table = '| a | b |\n|-|-|\n| =1+1 | -5 |\n| 007 | "x" $y^2$ |'
    alice.store("c", rf"So $\frac{{{'a+' * 60}b}}{{2}}$ it is" + f"\n\n{table}", "assistant")
    page = browser.open(alice, "/c/c", permissions=["clipboard-read", "clipboard-write"], **PHONE)
    expect(page.locator(".katex")).to_have_count(2)
    assert page.locator(".formula").first.evaluate("box => (box.scrollLeft = 200, box.scrollLeft)") == 200
    page.get_by_role("button", name="Copy table").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    eventually(lambda: page.evaluate("navigator.clipboard.readText()") == 'a\tb\n\'=1+1\t-5\n007\t"""x"" y^2"')
    assert_accessible(page)
