from playwright.sync_api import expect

from tests.browser.chat_page import ChatPage
from tests.support.browser import assert_accessible
from tests.tools.script import calling, offered

CODE = """rows = [{"region": "North", "total": 12}, {"region": "South", "total": 30}]
print("sum", sum(row["total"] for row in rows))
encoding = {"x": {"field": "region"}, "y": {"field": "total", "type": "quantitative"}}
chart({"mark": "bar", "data": {"values": rows}, "encoding": encoding})
save("totals.csv", rows)"""


def test_steps_show_as_they_happen_wait_for_approval_and_survive_a_reload(page, provider, tickets):
    chat = ChatPage(page).visit()
    provider.queue(calling("run_python", code=CODE), calling("desk__file_ticket", title="Sales\u202e fell"), "Filed.")
    chat.send("Chart it, and file a ticket")
    asking = page.get_by_role("group", name="Needs your approval")
    expect(asking).to_contain_text("Sales\\u{202e} fell")
    page.reload()
    expect(page.get_by_role("img", name="Chart")).to_be_visible()
    page.get_by_text("Run Python").click()
    expect(page.get_by_label("Result")).to_contain_text("sum 42")
    assert_accessible(page)
    with page.expect_download() as download:
        chat.press("totals.csv")
    assert download.value.path().read_text("utf-8-sig").startswith("region,total")
    chat.press("Approve", asking)
    expect(chat.answers).to_have_text("Filed.")
    assert len(tickets.filed) == 1

    with page.expect_response(lambda response: response.request.method == "PATCH"):
        chat.pick("Tools", "Python")
    chat.ask("Thanks")
    assert "run_python" not in offered(provider) and "desk__file_ticket" in offered(provider)
