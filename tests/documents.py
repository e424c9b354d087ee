"""Builders of small archives, books and chat exports."""

import io
import json
import tarfile
import zipfile
from xml.sax.saxutils import escape

WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content, zipfile.ZIP_STORED if name == "mimetype" else None)
    return buffer.getvalue()


def build_tar(members, compression=""):
    """A member whose content is None is a symbolic link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            info, data = (
                tarfile.TarInfo(name),
                content.encode() if isinstance(content, str) else content,
            )
            if data is None:
                info.type, info.linkname = tarfile.SYMTYPE, "../outside.txt"
            info.size = len(data or b"")
            archive.addfile(info, io.BytesIO(data or b""))
    return buffer.getvalue()


def build_docx(body, footnotes=""):
    namespaces = f'xmlns:w="{WORD_NAMESPACE}" xmlns:mc="mc"'
    relationship = '<Relationships><Relationship Type="r/{}" Target="{}"/></Relationships>'
    return build_zip(
        {
            "_rels/.rels": relationship.format("officeDocument", "/word/document.xml"),
            "word/document.xml": f"<w:document {namespaces}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": relationship.format("footnotes", "footnotes.xml"),
            "word/footnotes.xml": f"<w:footnotes {namespaces}>{footnotes}</w:footnotes>",
        }
    )


def format_word_paragraph(text):
    return f"<w:p><w:r><w:t>{escape(text)}</w:t></w:r></w:p>"


def build_epub(chapters, extra_members=None):
    """The manifest and the zip file list the chapters in reverse, unlike the spine."""
    indices = range(len(chapters))
    manifest = "".join(
        f'<item id="c{index}" href="babi%20{index}.xhtml"/>' for index in indices[::-1]
    )
    spine = "".join(f'<itemref idref="c{index}"/>' for index in indices)
    page = '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{}</body></html>'
    return build_zip(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:c"><rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>',
            "OPS/book.opf": f'<package xmlns="urn:p"><manifest><item id="n" href="nav.xhtml" properties="nav"/>{manifest}</manifest><spine><itemref idref="n"/>{spine}</spine></package>',
            "OPS/nav.xhtml": page.format("<nav>Contents</nav>"),
            **{f"OPS/babi {index}.xhtml": page.format(chapters[index]) for index in indices[::-1]},
            **(extra_members or {}),
        }
    )


def build_pdf(pages, unicode_map=None):
    """Each page is a list of `(x, y, text)` in 10-point Courier, which is 6 points wide.

    `unicode_map` maps characters of the text to the strings that they represent.
    """
    entries = "".join(
        f"<{ord(code):02x}> <{text.encode('utf-16-be').hex()}>\n"
        for code, text in (unicode_map or {}).items()
    )
    cmap = f"begincmap 1 begincodespacerange <00> <ff> endcodespacerange {len(unicode_map or {})} beginbfchar\n{entries}endbfchar endcmap"
    stream = "<</Length {}>>stream\n{}\nendstream"
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding/ToUnicode 4 0 R>>",
        stream.format(len(cmap), cmap),
    ]
    for lines in pages:
        content = "\n".join(
            f"BT /F 10 Tf {x} {y} Td <{text.encode('cp1252').hex()}> Tj ET" for x, y, text in lines
        )
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(stream.format(len(content), content))
    output, offsets = bytearray(b"%PDF-1.4\n"), []
    for number, content in enumerate(objects, 1):
        offsets.append(len(output))
        output += f"{number} 0 obj\n{content}\nendobj\n".encode()
    table = "".join(f"{offset:010} 00000 n \n" for offset in offsets)
    size = len(objects) + 1
    trailer = f"xref\n0 {size}\n0000000000 65535 f \n{table}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(output)}\n%%EOF"
    return bytes(output) + trailer.encode()


def format_wiki_page(title, *revisions, namespace=0, extra=""):
    texts = "".join(
        f"<revision><id>9</id><text>{escape(text)}</text></revision>" for text in revisions
    )
    return f"<page><title>{title}</title><ns>{namespace}</ns><id>{len(title)}</id>{extra}{texts}</page>\n"


def build_dump(pages):
    return (
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">\n<siteinfo><base>https://ha.wikipedia.org/wiki/Babban_shafi</base>'
        '<namespaces><namespace key="0"/><namespace key="6">Fayil</namespace><namespace key="14">Rukuni</namespace></namespaces></siteinfo>\n'
        f"{''.join(pages)}</mediawiki>\n"
    )


def build_srt(texts):
    return "".join(
        f"{index + 1}\n{index // 3600:02}:{index // 60 % 60:02}:{index % 60:02},000 --> {index // 3600:02}:{index // 60 % 60:02}:{index % 60:02},900\n{text}\n\n"
        for index, text in enumerate(texts)
    )


def build_telegram_chat(texts):
    messages = [
        {"id": index, "type": "message", "date": "2024-03-01T09:00:00", "from": "Zulai Garba", "from_id": f"user77001{index % 2}", "forwarded_from": "Bello Tanko", "text": text}
        for index, text in enumerate(texts, 1)
    ]  # fmt: skip
    return {"name": "Zulai Garba", "type": "personal_chat", "id": 770010, "messages": messages}


def format_json(value):
    return json.dumps(value, indent=1, ensure_ascii=False)
