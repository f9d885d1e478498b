"""Makes the pictures in docs/images/: pytest tests/browser/screenshots.py

The site and the browser are real, and so is recall. The replies are scripted.
"""

import io
from datetime import timedelta
from pathlib import Path

from django.utils import timezone
from PIL import Image
from playwright.sync_api import expect

from conversations.models import Conversation
from tests.support.browser import PHONE

FOLDER = Path(__file__).parents[2] / "docs" / "images"

DINNER = """Make a **green curry with tofu**, since Maya is vegetarian now.

Skip the satay: its sauce is made of **peanuts, which she is allergic to**."""

GROWTH = r"""用复利公式：

$$A = P\,(1 + r)^n$$

```python
def balance(p, r, years):
    return p * (1 + r) ** years
```

**结果：**10 万元按年利率 3% 存 10 年，约为 **13.44 万元**。"""

# Days ago, title, and what the user said.
HISTORY = [
    (1, "Kyoto in four days", "Plan four days in Kyoto without a car."),
    (41, "Birthday cake for Maya", "My sister Maya is allergic to peanuts, so her cake has to be nut-free."),
    (48, "Weeknight recipes", "Maya has gone vegetarian, and she loves Thai food."),
]


def save(page, name):
    page.mouse.move(0, 0)
    page.evaluate("() => document.fonts.ready")
    FOLDER.mkdir(exist_ok=True)
    Image.open(io.BytesIO(page.screenshot())).convert("RGB").save(FOLDER / f"{name}.png", optimize=True)


def test_take_screenshots(browser, site, provider, settings, real_embedder):
    settings.LONGTHREAD_MODEL = "scripted-model"
    person = site.person("sam")
    for number, (days, title, said) in enumerate(HISTORY):
        moment = timezone.now() - timedelta(days=days)
        person.post("/api/conversations/", {"id": f"c{number}", "title": title})
        person.store(f"c{number}", said, created_at=moment.isoformat())
        Conversation.objects.filter(public_id=f"c{number}").update(updated_at=moment)
    site.run_delayed_jobs()

    person.post("/api/conversations/", {"id": "dinner", "title": "Thai dinner on Saturday"})
    provider.queue(DINNER, GROWTH)
    person.ask("dinner", "My sister Maya is coming on Saturday. What Thai food can I cook for her?")
    page = browser.open(person, "/c/dinner", device_scale_factor=1.6, viewport={"width": 1100, "height": 630})
    page.get_by_role("button", name="memories").click()
    expect(page.locator(".source").first).to_be_visible()
    save(page, "chat")

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 1200, "height": 790})
    page.get_by_role("button", name="What the model saw").click()
    expect(page.get_by_role("dialog").locator(".source").first).to_be_visible()
    expect(page.locator(".budget-bar")).to_be_visible()
    save(page, "what-the-model-saw")

    person.post("/api/conversations/", {"id": "growth", "title": "复利怎么算"})
    person.ask("growth", "10 万元存 10 年，年利率 3%，最后有多少？")
    phone = browser.open(person, "/c/growth", locale="zh-CN", device_scale_factor=1.5, **PHONE)
    expect(phone.locator(".katex-display")).to_be_visible()
    expect(phone.locator(".hljs-keyword").first).to_be_visible()
    save(phone, "phone-chinese")
