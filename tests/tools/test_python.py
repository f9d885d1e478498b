import io
import json
import random
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
from django.core.files.storage import default_storage

from conversations.models import Message
from knowledge.models import Document
from knowledge.parsing.column_types import typed_column
from tests.knowledge import library
from tests.projects.helpers import project
from tests.tools.script import calling, results, together, upload, use
from tools.python import interpreter
from tools.python.sql_child import _connect

pytestmark = pytest.mark.once


def test_a_sheet_is_summed_exactly_charted_and_saved(site, alice, provider):
    chance = random.Random(1)
    rows = [(chance.choice("北南"), Decimal(chance.randrange(-(10**6), 10**7)) / 100) for _row in range(5000)]
    document = upload(site, alice, "Sales.csv", "区域,amount\n" + "".join(f'{a},"{b:,.2f}"\n' for a, b in rows))
    code = """rows = sql("select 区域, sum(amount) total from sales group by 1 order by 1")
print(json.dumps(rows))
chart({"mark": "bar", "data": {"values": rows}})
save("../totals.csv", rows + [{"区域": "=cmd()", "total": -1}])"""
    reply, result = use(alice, provider, "run_python", "Total by region", code=f"import json\n{code}")
    assert '"sales" ("区域" TEXT, "amount" REAL): 5000 rows' in str(provider.requests[0]["messages"])
    totals = json.loads(result.splitlines()[0], parse_float=Decimal)
    assert totals == [{"区域": area, "total": sum(b for a, b in rows if a == area)} for area in "北南"]
    assert reply["steps"][0]["files"] == ["chart-1.vl.json", ".._totals.csv"]
    url = "/api/conversations/chat/messages/2/steps/1/files/"
    assert alice.get(f"{url}chart-1.vl.json/")["mark"] == "bar"
    assert alice.request("GET", f"{url}.._totals.csv/").content.decode("utf-8-sig").endswith("'=cmd(),-1\r\n")

    assert "no such table" in use(alice, provider, "run_python", chat="other", code="sql('select * from sales')")[1]
    stored = Document.objects.get().database.name
    alice.delete(f"/api/conversations/chat/documents/{document['id']}/")
    site.settle()
    assert not default_storage.exists(stored)


def test_a_sheet_in_a_project_or_a_shared_collection_is_summed_too(site, alice, outsider, provider):
    sheet = "yard,hours\n" + "".join(f"Yard {number % 3},{number}.25\n" for number in range(400))
    shelf, work = library.collection_with(outsider, {"Hours.csv": sheet}), project(alice, "Work")
    outsider.request("PUT", f"{shelf.url}grants/", {"grants": [{"kind": "everyone"}]}, 200)
    library.upload(alice, f"/api/projects/{work}/documents/", "Costs.csv", sheet)
    alice.post("/api/conversations/", {"id": "chat", "project": work, "collections": [shelf.id]})
    code = "print(sql('select (select sum(hours) from hours) + (select sum(hours) from costs) n')[0]['n'])"
    reply, result = use(alice, provider, "run_python", "What is the total?", code=code)
    assert result == "159800.0" and not Message.objects.get(pk=reply["id"]).recallable
    assert '"costs" ("yard" TEXT, "hours" REAL): 400 rows' in str(provider.requests[0]["messages"])
    assert "no such table" in use(alice, provider, "run_python", chat="other", code="sql('select * from costs')")[1]
    alice.ask("small", "Hi", settings={"collections": [library.collection_with(alice, {"A.csv": "a,b\nx,1\ny,2"}).id]})
    assert '"a" ("a" TEXT, "b" INTEGER): 2 rows' in str(provider.requests[-1]["messages"])
    outsider.request("PUT", f"{shelf.url}grants/", {"grants": []}, 200)
    assert "no such table: hours" in use(alice, provider, "run_python", code=code)[1]


def test_each_sheet_of_a_workbook_is_a_typed_table(site, alice, provider):
    book = openpyxl.Workbook()
    for row in (["Orders of 2026"], [], ["day", "share", "code"], [date(2026, 3, 1), 0.125, "007"]):
        book.active.append(row)
    book.active["B4"].number_format = "0%"
    staff = book.create_sheet("Staff List")
    for row in (["name", "name"], ["Ann", "Lee"]):
        staff.append(row)
    book.save(data := io.BytesIO())
    upload(site, alice, "firm.xlsx", data.getvalue())
    result = use(alice, provider, "run_python", code="sql('select * from firm_sheet, firm_staff_list')")[1]
    assert result == "[{'day': '2026-03-01', 'share': 0.125, 'code': '007', 'name': 'Ann', 'name_2': 'Lee'}]"


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.50", "(12)", "-$0.10", ""], [1234.5, -12, -0.1, None]),
        (["1.5", "-2", " "], [1.5, -2, None]),
        (["1.234,5", "12,5", "3"], [1234.5, 12.5, 3]),
        (["12.5%", "1e-05"], [0.125, 0.00001]),
        (["1", "2", "3", "4", "n/a"], [1, 2, 3, 4, None]),
        (["00123", "45678"], None),
        (["$5", "€5"], None),
        (["110101199003071234"], None),
        (["1", "2", "3", "4", "5 or 6"], None),
        (["2026-03-01", "1.2.2026"], None),
    ],
)
def test_a_column_is_numbers_only_if_nothing_is_lost(cells, values):
    assert typed_column(cells).values == (values or cells)


def test_sums_are_exact_in_windows_too():
    database = _connect({"sizes": [], "views": []})
    values = "(select column1 n, column2 x from (values (1, 0.1), (2, 0.2), (3, null), (4, null), (5, 7)))"
    moving = database.execute(f"select sum(x) over (order by n rows 1 preceding) from {values}").fetchall()
    assert moving == [(0.1,), (0.3,), (0.2,), (None,), (7,)]
    assert database.execute(f"select sum(n), sum(x), sum(null) from {values}").fetchall() == [(15, 7.3, None)]


def test_code_and_queries_keep_to_their_limits(alice, provider, monkeypatch, tmp_path):
    monkeypatch.setattr(interpreter, "SECONDS", 1)
    (own := tmp_path / "own.txt").write_text("private")
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n)"
    cases = {
        f"print(open({str(own)!r}).read())": "PermissionError",
        "import socket": "ModuleNotFoundError",
        "print('so far')\n1 / 0": "so far\nTraceback",
        "x = [0] * 10**9": "MemoryError",
        "while True: pass": ("TimeoutError", "was stopped"),
        f"sql('{endless} select count(*) from n')": "was stopped",
        "sql('select length(randomblob(900000000))')": ("too much memory", "was stopped"),
        f"sql(\"attach '{tmp_path}/new.db' as x\")": ("Only SELECT", "was stopped"),
        "save('run.html', 'x')": "must end in",
    }
    provider.queue(together(*(calling("run_python", code=code) for code in cases)), "None worked.")
    assert {each["status"] for each in alice.ask("chat", "Go")["steps"]} == {"failed"}
    for result, expected in zip(results(provider), cases.values(), strict=True):
        assert any(each in result for each in ([expected] if isinstance(expected, str) else expected)), result
    assert not (tmp_path / "new.db").exists()
