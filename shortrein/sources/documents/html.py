"""HTML. Only what a visitor would read is kept."""

import re
from collections.abc import Iterator

from lxml import etree
from lxml.html import HtmlElement, document_fromstring

from shortrein.sources.documents.outline import Block, Entry, Heading, Outline, Paragraph, squeeze, table_rows

_UNREAD = (
    "//head|//script|//style|//nav|//footer|//template|//noscript|//svg|//select|//del|//s|//comment()"
    "|//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
)
_MARGINS = "//title/text()|(//header|//footer)//text()[not(ancestor::a)]"
_HEADINGS = {f"h{level}": level for level in range(1, 7)} | {"summary": 7, "dt": 7}
_INLINE = {
    *("a", "abbr", "b", "br", "cite", "code", "em", "font", "i", "img", "ins", "kbd", "label"),
    *("mark", "q", "small", "span", "strong", "sub", "sup", "time", "u", "wbr"),
}


def read_html(markup: str) -> Outline:
    try:
        page = document_fromstring(re.sub(r"^\s*<\?xml.*?\?>", "", markup))
    except etree.ParserError:  # nothing but white space and comments
        return Outline([])
    properties = {meta.get("name"): meta.get("content") for meta in page.xpath("//meta[@name][@content]")}
    margins = [squeeze(text) for text in page.xpath(_MARGINS)]
    for element in page.xpath(_UNREAD):
        if element.getparent() is not None:
            element.drop_tree()
    for element in page.xpath("//br|//td//p|//td//li|//td//div"):
        element.tail = f" {element.tail or ''}"
    return Outline(list(_blocks(next(page.iter("main"), page), Paragraph)), properties, margins)


def _blocks(element: HtmlElement, kind: type[Paragraph | Entry]) -> Iterator[Block]:
    if element.tag in _HEADINGS:
        yield Heading(_HEADINGS[element.tag], squeeze(element.text_content()))
    elif element.tag == "table" and element.xpath("tr/th|*/tr/th"):
        rows = element.xpath("tr|*/tr")
        yield from table_rows([[squeeze(cell.text_content()) for cell in row] for row in rows])
    elif element.tag == "tr" and not element.xpath(".//table|.//h1|.//h2|.//h3"):
        yield from table_rows([[squeeze(cell.text_content()) for cell in element]])
    else:
        yield from _contents(element, Entry if element.tag == "li" else kind)


def _contents(element: HtmlElement, kind: type[Paragraph | Entry]) -> Iterator[Block]:
    text = element.text or ""
    for child in element:
        if child.tag in _INLINE:
            text += child.text_content() + (child.tail or "")
            continue
        yield kind(squeeze(text))
        yield from _blocks(child, kind)
        text = child.tail or ""
    yield kind(squeeze(text))
