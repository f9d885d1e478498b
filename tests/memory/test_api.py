import pytest

from tests.memory.asking import chatter, recalled, searched, tell


def marked(result):
    return [result["snippet"][start:end] for start, end in result["highlights"]]


def test_a_search_result_leads_to_its_message_and_marks_the_words(alice):
    tell(alice, "trip", "Plans for May", "🚲 We were Cycling through Flanders.")
    [result] = alice.get("/api/search/", q="flanders cycled")["results"]
    assert (result["conversation"], result["seq_id"], result["title"]) == ("trip", 2, "Plans for May")
    assert result["created_at"] == alice.messages("trip")[1]["created_at"]
    assert marked(result) == ["Cycling", "Flanders"]


def test_chinese_is_found_inside_a_sentence(alice):
    poem, weather, decoy = "我最喜欢的诗人是李白，他写过静夜思。", "北京的天气很干燥。", "李老师穿着白衬衫。"
    tell(alice, "a", poem, weather, decoy, "我用Python写了脚本")
    [result] = alice.get("/api/search/", q="李白")["results"]
    assert (result["snippet"], marked(result)) == (poem, ["李白"])
    assert searched(alice, "夜") == [poem]
    assert searched(alice, "北京天气") == [weather]
    assert searched(alice, "ｐｙｔｈｏｎ脚本") == ["我用Python写了脚本"]
    assert searched(alice, "杜甫") == []


def test_search_wants_every_word_and_completes_the_last(alice):
    tell(alice, "a", "red kayak", "red canoe", "blue kayak", "Running in the café", "category", "cat", "to be or not")
    assert searched(alice, "red kayak") == searched(alice, "red kay") == ["red kayak"]
    assert searched(alice, "runni") == searched(alice, "CAFE") == ["Running in the café"]
    assert searched(alice, "cat") == ["cat"]
    assert searched(alice, "to be") == ["to be or not"]
    assert searched(alice, "red submarine") == searched(alice, "?! %") == []
    assert searched(alice, "red canoe kayak")[0] == "red canoe"


def test_a_snippet_shows_the_match_deep_in_a_long_message(alice):
    alice.store("a", "padding " * 3000 + "the needle is here " + "padding " * 3000)
    [result] = alice.get("/api/search/", q="needle")["results"]
    assert marked(result) == ["needle"]
    assert len(result["snippet"]) < 170


def test_search_pages_give_every_match_once_with_the_newest_of_equals_first(alice):
    tell(alice, "a", *["same words"] * 25)
    page, found = alice.get("/api/search/", q="same", limit=10), []
    while found.extend(each["seq_id"] for each in page["results"]) or page["next"]:
        page = alice.get(page["next"])
    assert found == list(range(25, 0, -1))


def test_recall_explains_its_scores(alice):
    chatter(alice)
    alice.store("a", "My locker code is 4417.")
    best = alice.get("/api/memory/recall/", q="locker code", explain="true")["results"][0]
    assert (best["conversation"], best["seq_id"]) == ("a", 1)
    assert best["reasons"]["keywords"] > 0
    assert sum(best["reasons"].values()) == pytest.approx(best["score"], abs=0.02)


@pytest.mark.parametrize("path", ["/api/search/", "/api/memory/recall/"])
def test_a_bad_query_is_refused_by_name_and_an_odd_one_is_answered(site, alice, path):
    assert alice.get(path, q="anything") == {"results": [], "next": None}
    tell(alice, "a", *[f"word{number} 字" for number in range(120)])
    for params, field in [({}, "q"), ({"q": "x" * 8001}, "q"), ({"q": "x", "limit": "0"}, "limit")]:
        assert alice.get(path, expect=400, **params)["error"]["message"].startswith(field)
    for q in ["31 February 999 years ago", "十十月", "😀", '"', " ".join(f"word{n}" for n in range(500)), "字典" * 300]:
        alice.get(path, q=q)
    assert len(alice.get(path, q="字", limit=500)["results"]) == 100
    site.stranger().get(path, expect=401, q="x")


def test_no_memory_crosses_accounts_or_end_users(site, alice, outsider, provider, store, word_embedder):
    program = alice.with_key()
    alice.store("own", "The vault code is owner.")
    outsider.store("own", "The vault code is outsider.")
    for name in ("ann", "Ann"):
        program.store(f"of-{name}", f"The vault code is {name}.", end_user=name)
    program.store("unnamed", "The vault code is unnamed.")
    site.run_delayed_jobs()
    askers = [
        (alice, {}, "owner"),
        (outsider, {}, "outsider"),
        *((program, {"end_user": n}, n) for n in ("ann", "Ann")),
    ]
    for number, (caller, scope, own) in enumerate(askers):
        expected = [f"The vault code is {own}."]
        assert recalled(caller, "vault code", **scope) == searched(caller, "vault code", **scope) == expected
        caller.ask(f"new-{number}", "What is the vault code?", **scope)
        assert str(provider.requests[-1]).count("The vault code is") == str(provider.requests[-1]).count(*expected) == 1
    assert recalled(outsider, "vault code", end_user="ann") == recalled(program, "vault code") == []
    program.ask("another-unnamed", "What is the vault code?")
    assert "The vault code is" not in str(provider.requests[-1])


def test_a_temporary_chat_is_not_searched(alice):
    alice.post("/api/conversations/", {"id": "brief", "temporary": True})
    alice.store("brief", "Zanzibar in June")
    alice.store("lasting", "Zanzibar in July")
    assert searched(alice, "zanzibar", limit=1) == searched(alice, "zanzibar") == ["Zanzibar in July"]
