"""A document as a Word file in APA style.

python-docx keeps the package and its images. The body is written as XML and parsed once, because the
library's way to a cell takes time in proportion to the table's size.
"""

from __future__ import annotations

import html
import io
import zipfile
from importlib import resources
from typing import TYPE_CHECKING, assert_never

from ogive.display import apa
from ogive.display.document import (
    Bullets,
    Code,
    Document,
    Figure,
    Heading,
    Paragraph,
    Part,
    Span,
    Table,
    Text,
    plain,
    spans,
)
from ogive.display.tables import text_columns
from ogive.reporting.writers import layout

if TYPE_CHECKING:
    from docx.document import Document as WordFile

_STYLES = {
    "body": "BodyText",
    "lead": "BodyText",
    "note": "Note",
    "reference": "Bibliography",
    "code": "Code",
}
# In the order that the schema demands.
_RUN_PROPERTIES = {
    "code": '<w:rStyle w:val="InlineCode"/>',
    "bold": "<w:b/>",
    "italic": "<w:i/>",
    "subscript": '<w:vertAlign w:val="subscript"/>',
    "superscript": '<w:vertAlign w:val="superscript"/>',
}
_KEEP = "<w:keepNext/>"
_RULE = 'w:val="single" w:sz="6" w:space="0" w:color="000000"'
_PAGE_NUMBER = '<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
# Parts of python-docx's template that describe the template.
_LEFTOVERS = ("thumbnail", "extended-properties", "stylesWithEffects", "customXml")
_LONGEST_PROPERTY = 255


def render(document: Document) -> dict[str, bytes]:
    """The file under the key "". The same document gives the same bytes."""
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    file = _blank(plain(document.title))
    blocks = [_paragraph(document.title, "Title")]
    blocks += [_block(part, file, number) for number, part in enumerate(document.parts, 1)]
    root = parse_xml(f"<w:document {nsdecls('w', 'r')}><w:body>{''.join(blocks)}</w:body></w:document>")
    # The new tree takes the old one's place: lxml needs quadratic time to move a table between trees.
    root[0].append(file.element.body.sectPr)
    file.part._element = root
    return {"": _saved(file)}


def _blank(title: str) -> WordFile:
    """An empty file with our styles, page and properties."""
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls, qn
    from docx.shared import Inches

    file = docx.Document()
    for links in file.part.rels, file.part.package.rels:
        for key in [key for key, link in links.items() if link.reltype.endswith(_LEFTOVERS)]:
            del links[key]
    file.styles.element[:] = parse_xml(resources.files(__package__).joinpath("word_styles.xml").read_bytes())
    for setting in file.settings.element.iter(qn("w:compatSetting")):
        if setting.get(qn("w:name")) == "compatibilityMode":
            setting.set(qn("w:val"), "15")
    section = file.sections[0]
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Inches(1)
    section.header.paragraphs[0]._p.append(parse_xml(f"<w:p {nsdecls('w')}>{_PAGE_NUMBER}</w:p>")[0])
    # No author and no dates: the author is whoever runs this, and a date would change the bytes.
    properties = file.core_properties
    del properties._element[:]
    properties.title, properties.language = title[:_LONGEST_PROPERTY], "en-US"
    properties.comments = "Written by ogive"
    return file


def _saved(file: WordFile) -> bytes:
    """The package, without the times at which its members were written."""
    file.save(stamped := io.BytesIO())
    with zipfile.ZipFile(stamped) as source, zipfile.ZipFile(timeless := io.BytesIO(), "w") as target:
        for name in source.namelist():
            method = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            target.writestr(zipfile.ZipInfo(name), source.read(name), method)
    return timeless.getvalue()


def _block(part: Part, file: WordFile, number: int) -> str:
    match part:
        case Heading(text, level):
            return _paragraph(text, f"Heading{min(level, 3)}")
        case Paragraph(text, role):
            return _paragraph(text, _STYLES[role])
        case Bullets(texts):
            return "".join(_paragraph(text, "ListBullet") for text in texts)
        case Code(text):
            return _paragraph(text, "Code")
        case Table():
            return _caption(part) + _table(part)
        case Figure():
            return _caption(part) + _picture(part, file, number) + _paragraph(apa.note(part.note), "Note")
        case _:
            assert_never(part)


def _styled(runs: str, style: str, properties: str = "") -> str:
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs}</w:p>'


def _paragraph(text: Text | None, style: str) -> str:
    return _styled(runs, style) if (runs := _runs(text or "")) else ""


def _runs(text: Text) -> str:
    return "".join(map(_run, spans(text)))


def _run(span: Span) -> str:
    properties = "".join(xml for style, xml in _RUN_PROPERTIES.items() if getattr(span, style))
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f'<w:r>{properties}<w:t xml:space="preserve">{html.escape(span.text)}</w:t></w:r>'


def _caption(part: Table | Figure) -> str:
    return _paragraph(part.label, "Caption") + _paragraph(part.title, "CaptionTitle")


def _picture(figure: Figure, file: WordFile, number: int) -> str:
    from docx.oxml.shape import CT_Inline
    from docx.shared import Pt

    link, _ = file.part.get_or_add_image(io.BytesIO(figure.picture.png()))
    width, height = map(Pt, layout.figure_size(figure.picture.size))
    inline = CT_Inline.new_pic_inline(number, link, f"figure-{number}.png", width, height)
    # Left unsaid, these margins push the picture to the right in LibreOffice.
    inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
    inline.docPr.set("name", plain(figure.label) or "Figure")
    inline.docPr.set("descr", plain(figure.alt))
    return _styled(f"<w:r><w:drawing>{inline.xml}</w:drawing></w:r>", "Figure", _KEEP if figure.note else "")


def _table(table: Table) -> str:
    columns, omitted = text_columns(table)
    panels = layout.panels(columns, table.frame.index.nlevels)
    notes = _paragraph(apa.note(table.note), "Note") + _paragraph(omitted, "Note")
    # Word joins tables that no paragraph parts.
    gap = _styled("", "AfterTable")
    continued = _paragraph(f"{table.label} (continued)", "Caption") if table.label else gap
    grids = (_grid(panel, table, noted=bool(notes) and panel is panels[-1]) for panel in panels)
    return continued.join(grids) + (notes or gap)


def _twips(points: float) -> int:
    return round(20 * points)


def _grid(panel: layout.Panel, table: Table, *, noted: bool) -> str:
    """The rules are set on the table itself, so that they survive a paste into a file with other styles."""
    style, n_rows = f"TableText{panel.type_size}", len(panel.columns[0].text.cells)
    # No page ends after the first two rows or before the last two, nor between the table and its note.
    keeps = [_KEEP if panel.short or not 2 <= row < n_rows - 3 else "" for row in range(n_rows - 1)]
    keeps += [_KEEP if noted else ""] * bool(n_rows)
    headers, cells = [], []
    for column in panel.columns:
        text, start = column.text, f'<w:tc><w:tcPr><w:tcW w:w="{_twips(column.width)}" w:type="dxa"/>'
        header = _styled(_runs(text.header), style, _KEEP + '<w:jc w:val="center"/>' * text.numeric)
        rule = f'<w:tcBorders><w:bottom {_RULE}/></w:tcBorders><w:vAlign w:val="bottom"/>'
        headers.append(f"{start}{rule}</w:tcPr>{header}</w:tc>")
        places = (
            f'<w:ind w:right="{_twips(i)}"/><w:jc w:val="right"/>' * text.numeric for i in column.insets
        )
        cells.append(
            [
                f"{start}</w:tcPr>{_styled(_runs(cell), style, keep + place)}</w:tc>"
                for cell, keep, place in zip(text.cells, keeps, places, strict=True)
            ]
        )
    margin = f'w:w="{_twips(layout.PADDING)}" w:type="dxa"'
    title = plain(table.title or table.label)[:_LONGEST_PROPERTY]
    return "".join(
        [
            '<w:tbl><w:tblPr><w:tblStyle w:val="APATable"/>',
            f'<w:tblW w:w="{_twips(layout.TEXT_WIDTH)}" w:type="dxa"/>',
            f'<w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/></w:tblBorders><w:tblLayout w:type="fixed"/>',
            f"<w:tblCellMar><w:left {margin}/><w:right {margin}/></w:tblCellMar>",
            f'<w:tblCaption w:val="{html.escape(title)}"/></w:tblPr><w:tblGrid>',
            *(f'<w:gridCol w:w="{_twips(column.width)}"/>' for column in panel.columns),
            f"</w:tblGrid><w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>{''.join(headers)}</w:tr>",
            *(f"<w:tr><w:trPr><w:cantSplit/></w:trPr>{''.join(r)}</w:tr>" for r in zip(*cells, strict=True)),
            "</w:tbl>",
        ]
    )
