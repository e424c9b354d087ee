import importlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from resiliparse.parse.html import HTMLTree
from support import HAUSA

from tsafta.io.web.blocks import join_blocks, segment_page
from tsafta.io.web.features import BlockFeatures
from tsafta.io.web.kernels import MAX_TREE_DEPTH, compute_block_ranges
from tsafta.io.web.main_text import extract_main_text

# Model-written: three paragraphs, a short reply and two menu labels.
SAMPLES = {
    "hausa": (HAUSA[:3], "Na gode.", ["Gida", "Wasanni"]),
    "thai": (
        [
            "ฝนตกหนักในภาคเหนือทำให้น้ำท่วมหลายหมู่บ้าน ชาวบ้านต้องขนย้ายสิ่งของและสัตว์เลี้ยงขึ้นไปไว้บนที่สูงตั้งแต่เมื่อคืน",
            "เจ้าหน้าที่นำเรือเข้าไปแจกอาหารและน้ำดื่มให้ผู้ประสบภัย ส่วนโรงเรียนในพื้นที่ประกาศหยุดเรียนจนถึงสัปดาห์หน้า",
            "ผู้ใหญ่บ้านกล่าวว่านาข้าวเสียหายเกือบทั้งหมด และขอให้จังหวัดเร่งสำรวจความเสียหายเพื่อจ่ายเงินช่วยเหลือ",
        ],
        "ขอบคุณครับ",
        ["หน้าแรก", "กีฬา"],
    ),
    "arabic": (
        [
            "تسببت الأمطار الغزيرة في غرق عدة قرى في الشمال، واضطر السكان إلى نقل مواشيهم إلى المرتفعات ليلا.",
            "ووزعت فرق الإنقاذ الطعام والماء على المتضررين، فيما أغلقت المدارس أبوابها حتى الأسبوع المقبل.",
            "وقال أحد المزارعين إن معظم الحقول تضررت، وطالب السلطات بالإسراع في صرف التعويضات قبل موسم الزرع.",
        ],
        "شكرا لك.",
        ["الرئيسية", "رياضة"],
    ),
    "chinese": (
        [
            "北部连日大雨，多个村庄被淹，村民连夜把牲畜转移到高处。",
            "救援人员乘船分发食物和饮用水，当地学校宣布停课到下周。",
            "一位农民说稻田几乎全部受损，希望政府尽快发放补助。",
        ],
        "谢谢。",
        ["首页", "体育"],
    ),
}
TEMPLATES = {
    "bare": "{content}",
    "semantic": "<nav>{menu}</nav><article>{content}</article><aside>{menu}</aside><footer>© 2024</footer>",
    "divs": "<div>{menu}</div><div>{content}</div><div>{menu}</div>",
    "table": "<table><tr><td>{menu}</td><td>{content}</td></tr></table>",
    "form": '<form id="aspnetForm"><div class="has-sidebar">{menu}<div>{content}</div></div></form>',
}
each_language = pytest.mark.parametrize("language", SAMPLES)
each_template = pytest.mark.parametrize("template", TEMPLATES)


def extract_text(html):
    return extract_main_text(HTMLTree.parse(html))


def render_all_blocks(html):
    tree = HTMLTree.parse(html)
    layout = segment_page(tree.body.html)
    return join_blocks(layout, list(range(len(layout.texts))))


def build_page(template, language, content):
    links = "".join(f'<li><a href="/">{label}</a>' for label in SAMPLES[language][2] * 3)
    return "<body>" + TEMPLATES[template].format(menu=f"<ul>{links}</ul>", content=content)


def wrap_paragraphs(paragraphs):
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)


@each_language
@each_template
@pytest.mark.parametrize("paragraph_count", [1, 3])
def test_extract_main_text_short_article_returns_paragraphs(template, language, paragraph_count):
    paragraphs = SAMPLES[language][0][:paragraph_count]
    page = build_page(template, language, wrap_paragraphs(paragraphs))
    assert extract_text(page) == "\n\n".join(paragraphs)


@each_language
@each_template
def test_extract_main_text_dialogue_keeps_short_lines(template, language):
    (first, second, third), reply, _ = SAMPLES[language]
    paragraphs = [reply, first * 4, reply, reply, second * 4, third, reply]
    page = build_page(template, language, wrap_paragraphs(paragraphs))
    assert extract_text(page) == "\n\n".join(paragraphs)


@each_language
@each_template
def test_extract_main_text_poem_keeps_every_line(template, language):
    text = "".join(SAMPLES[language][0])
    lines = [text[offset : offset + 14].strip() for offset in range(0, len(text), 14)]
    assert extract_text(build_page(template, language, wrap_paragraphs(lines))) == "\n\n".join(
        lines
    )


@each_language
@pytest.mark.parametrize("template", ["semantic", "divs"])
@pytest.mark.parametrize("class_name", ["post", "message", "comment", "x1"])
def test_extract_main_text_forum_keeps_every_post(template, language, class_name):
    paragraphs, reply, labels = SAMPLES[language]
    posts = [paragraphs[0] * 3, paragraphs[1], reply, paragraphs[2]]
    content = "".join(
        f'<div class="{class_name}"><div><a href="/u">user{index}</a></div>'
        f'<div class="{class_name}-body">{post}</div><div><a href="/r">{labels[0]}</a></div></div>'
        for index, post in enumerate(posts)
    )
    blocks = extract_text(build_page(template, language, content)).split("\n\n")
    assert [block for block in blocks if not block.startswith("user")] == posts


@each_language
@pytest.mark.parametrize("class_name", ["cookie-notice", "sidebar", "related-posts", "footer"])
def test_extract_main_text_prose_in_boilerplate_is_removed(language, class_name):
    first, second, third = SAMPLES[language][0]
    content = f"<h1>{first[:20]}</h1><div>{wrap_paragraphs([first * 3, second * 3])}</div>"
    page = build_page("semantic", language, content) + f'<div class="{class_name}"><p>{third}</div>'
    text = extract_text(page)
    assert text.endswith(f"{first * 3}\n\n{second * 3}")


@pytest.mark.parametrize(
    "html", ["", "<p> <br> </p>", "<script>x</script>", "<frameset></frameset>"]
)
def test_extract_main_text_page_without_text_returns_empty_string(html):
    assert extract_text(html) == ""


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>a\n <b>b</b>c <i>d</i></p><p>e</p>", "a bc d\n\ne"),
        ("<p><b>a</b> <b>b</b></p>", "a b"),
        ("a <br> b<br><br>c", "a\nb\n\nc"),
        ("<div>a<p>b</p>c</div>", "a\n\nb\n\nc"),
        ("<ul><li>a<li>b</ul><p>c", "a\nb\n\nc"),
        ("<table><tr><th>a<td>b<tr><td>c<td>d</table>", "a\tb\nc\td"),
        ("<pre>if a:\n    <b>b</b>\n</pre>", "if a:\n    b"),
        ("<p>a<script>x</script><!-- x --><span hidden>x</span><svg><text>x</text></svg>b", "ab"),
        ("<pre><code>if a:\n  b</code></pre><code>c</code>", "```\nif a:\n  b\n```\n\nc"),
        ("<p title='a>b' x\"y>a<!-- <p> --><style>p>b{}</style>&amp;lt;<hr>b", "a&lt;\n\nb"),
        ("<p>10<sup>3</sup> m<sup>-2</sup> 1<sup>st</sup>", "10³ m⁻² 1st"),
        ("<p>a <code>&lt;br&gt;</code> b", "a `<br>` b"),
        ("<pre><code>&lt;br&gt;</code></pre>", "```\n<br>\n```"),
        ("<pre>if a:\n  print(b)</pre>", "```\nif a:\n  print(b)\n```"),
        ("<ruby>漢<rt>かん</rt></ruby>字", "漢字"),
        ("<p>می\u200cروم &lt;b&gt;", "می\u200cروم <b>"),
    ],
)
def test_segment_page_markup_renders_as_text(html, expected):
    assert render_all_blocks(html) == expected


TOKENS = ["<div>", "</div>", "<p>", "<a href=x>", "</a>", "<li>", "<br>", "<pre>", "<nav>", " "]
WORDS = ["ƙasa", "ฝน", "İ", "😀", "٣"]
pages = st.lists(st.sampled_from(TOKENS + WORDS), max_size=40)


@given(pages)
def test_segment_page_any_markup_keeps_text_in_order(tokens):
    expected = "".join(token for token in tokens if token in WORDS)
    assert "".join(render_all_blocks("".join(tokens)).split()) == expected
    assert bool(extract_text("".join(tokens))) == bool(expected)


@given(pages)
def test_block_features_any_markup_are_finite(tokens):
    tree = HTMLTree.parse("".join(tokens) + "a")
    assert np.isfinite(BlockFeatures(segment_page(tree.body.html), "ƙasa").compute_matrix()).all()


@given(pages)
def test_compute_block_ranges_any_markup_matches_ancestor_walk(tokens):
    tree = HTMLTree.parse("".join(tokens) + "a")
    layout = segment_page(tree.body.html)
    expected = [set() for _ in layout.parents]
    for block, element in enumerate(layout.elements):
        while block not in expected[element]:
            expected[element].add(block)
            element = layout.parents[element]
    ranges = compute_block_ranges(np.array(layout.parents), np.array(layout.elements))
    assert [set(range(start, end)) for start, end in ranges.T] == expected


def test_export_forest_predicts_as_scikit_learn():
    script = importlib.import_module("scripts.train_main_text_model")
    rows = np.random.default_rng(0).integers(0, 9, (300, 4)).astype(np.float32)
    model = script.HistGradientBoostingClassifier(max_iter=5, max_depth=MAX_TREE_DEPTH)
    model.fit(rows, rows[:, 0] + rows[:, 1] > 9)
    probabilities = script.export_forest(model).predict_probabilities(rows.T.copy())
    assert probabilities == pytest.approx(model.predict_proba(rows)[:, 1], abs=1e-5)
