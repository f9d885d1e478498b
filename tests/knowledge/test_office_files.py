"""Word processors' files and slides."""

import io
import zipfile

import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.parsing.numerals import numeral
from tests.knowledge.library import passages_in, text_in, warning_of
from tests.knowledge.samples import saved_by_libreoffice, word, zipped

pytestmark = pytest.mark.once

CONTRACT = [
    *("Contract HK-204", "# 1 Terms", "Rent is due in thirty days.[^1]", "[^1]: Working days only."),
    *("4. Payment", "  4.1 By transfer", "  4.2 Late fees", "    (a) Two per cent"),
    *("See clause 4.2 and the fees.", "[Comment by Ana: Is this agreed?]", "5. Notice"),
    *("## 1.1 休假", "第十条 年假为十五天。", "第十一条 病假须有证明。", "- Keys"),
    *("City | 2024 | 2024\nPorto | Ana | 7\nPorto | Rui | 9", "if due:\n    pay()"),
]
TRACKED = 'w:id="1" w:author="A"'


def word_with(body):
    def fill(document):
        for element in parse_xml(f"<w:body {nsdecls('w', 'm')}>{body}</w:body>"):
            document.element.body.append(element)

    return word(fill)


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


@pytest.mark.parametrize("name", ["contract.docx", "contract.odt"])
def test_a_contract_keeps_its_numbers_notes_and_tables_with_tracked_changes_accepted(name):
    data = saved_by_libreoffice(name)
    assert text_in(data, name).rstrip().split("\n\n") == CONTRACT
    assert [each.heading for each in passages_in(data, "no name")] == ["1 Terms", "1 Terms › 1.1 休假"]


@pytest.mark.parametrize("name", ["plan.pptx", "plan.odp"])
def test_slides_have_their_notes_and_numbers_and_a_hidden_one_is_named(name):
    data = saved_by_libreoffice(name)
    assert [(each.unit, each.first, each.text) for each in passages_in(data, name)] == [
        ("slide", 1, "# Slide 1: Plan\n\nOpen in 北京\nHire nine\n\nNotes: Mention the lease.\n\n"),
        ("slide", 3, "# Slide 3: Costs\n\nRent | 40\nRent | 45\n\n"),
    ]
    assert warning_of(data, name) == "Hidden slides were left out: 2"


def test_a_chart_on_a_slide_is_read_as_its_figures():
    def points(*values):
        return "".join(f"<pt idx='{index}'><v>{value}</v></pt>" for index, value in enumerate(values))

    original = zipfile.ZipFile(io.BytesIO(saved_by_libreoffice("plan.pptx")))
    files = {name: original.read(name) for name in original.namelist()}
    frame = b"<p:graphicFrame><a:graphic><a:graphicData><chart r:id='c'/></a:graphicData></a:graphic></p:graphicFrame>"
    link = b"<Relationship Id='c' Type='x/chart' Target='../chart.xml'/>"
    for name, end, more in (
        ("slide1.xml", b"</p:spTree>", frame),
        ("_rels/slide1.xml.rels", b"</Relationships>", link),
    ):
        files[f"ppt/slides/{name}"] = files[f"ppt/slides/{name}"].replace(end, more + end)
    shares = f"<val><formatCode>0%</formatCode>{points(0.25, 0.5)}</val>"
    files["ppt/chart.xml"] = f"<c><ser><tx>{points('Share')}</tx><cat>{points('Q1', 'Q2')}</cat>{shares}</ser></c>"
    assert " | Q1 | Q2\nShare | 25% | 50%\n" in text_in(zipped(files), "a.pptx")


def test_numbers_that_come_from_a_style_count_on_and_restart_where_a_list_says_so():
    def fill(document):
        numbering = document.part.numbering_part.element
        styled = document.styles["List Number"].element.pPr.numPr.numId.val
        restarted = numbering.add_num(numbering.num_having_numId(styled).abstractNumId.val)
        restarted.add_lvlOverride(0).add_startOverride(7)
        for text in "abcd":
            properties = document.add_paragraph(text, "List Number").paragraph_format.element.pPr
            if text == "c":
                properties.get_or_add_numPr().get_or_add_numId().val = restarted.numId

    assert text_in(word(fill), "a.docx") == "1. a\n\n2. b\n\n7. c\n\n8. d\n\n"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (
            f"<w:p><w:pPr><w:rPr><w:del {TRACKED}/></w:rPr></w:pPr>{run('One ')}</w:p><w:p>{run('line')}</w:p>",
            "One line",
        ),
        (f"<w:p><w:moveFrom {TRACKED}>{run('a')}</w:moveFrom><w:moveTo {TRACKED}>{run('b')}</w:moveTo></w:p>", "b"),
        (f"<w:tbl><w:tr><w:trPr><w:del {TRACKED}/></w:trPr><w:tc><w:p>{run('a')}</w:p></w:tc></w:tr></w:tbl>", ""),
        ('<w:p><w:r><w:rPr><w:vanish w:val="0"/></w:rPr><w:t>Shown</w:t></w:r></w:p>', "Shown"),
        ("<w:p><w:r><w:rPr><w:strike/></w:rPr><w:t>60</w:t></w:r></w:p>", "~~60~~"),
        (f"<w:p><w:r><w:instrText>REF x</w:instrText></w:r>{run('4.2')}</w:p>", "4.2"),
        (f"<w:p>{run('a')}<w:r><w:txbxContent><w:p>{run('box')}</w:p></w:txbxContent></w:r></w:p>", "a\n\nbox"),
        (f"<w:p><m:f><m:num>{run('a')}</m:num><m:den>{run('b+1')}</m:den></m:f></w:p>", "(a)/(b+1)"),
    ],
)
def test_word_text_reads_as_it_is_shown(body, text):
    assert text_in(word_with(body), "a.docx").rstrip() == text


@pytest.mark.parametrize(
    ("first", "written"),
    [("a", "d k bb"), ("I", "IV XI XXVIII"), ("一", "四 十一 二十八"), ("01", "04 11 28"), ("①", "④ ⑪ 28")],
)
def test_numerals_are_written_as_word_writes_them(first, written):
    assert " ".join(numeral(number, first) for number in (4, 11, 28)) == written


wrappers = st.sampled_from(
    [
        "{}",
        "<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>",
        "<w:tbl><w:tr><w:tc>{}</w:tc></w:tr></w:tbl>",
        "<w:p><w:r><w:txbxContent>{}</w:txbxContent></w:r></w:p>",
    ]
)
paragraphs = st.sampled_from(["Pay", "1. 假", "2.1 Leave"]).map(lambda text: (f"<w:p>{run(text)}</w:p>", text.split()))
bodies = st.recursive(
    paragraphs,
    lambda inner: st.builds(
        lambda wrapper, parts: (wrapper.format("".join(xml for xml, _ in parts)), [w for _, ws in parts for w in ws]),
        wrappers,
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(bodies)
def test_no_word_is_lost_or_doubled_however_a_word_file_nests_it(body):
    assert sorted(text_in(word_with(body[0]), "a.docx").split()) == sorted(body[1])
