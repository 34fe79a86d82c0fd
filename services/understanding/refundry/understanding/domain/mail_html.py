"""Reduces a mail's HTML source to the text that its reader would see, less what it quotes."""

import html
import re
from collections import Counter
from collections.abc import Iterator

_TAGS_OF_A_MAIL = (
    "html|head|body|meta|style|script|div|p|br|span|table|blockquote|font|b|i|u|strong|em|a|img|ul"
    "|ol|h[1-6]|pre|center"
)
_OPENS_AS_HTML = re.compile(
    rf"<(?:!doctype html|\?xml|!--|(?:{_TAGS_OF_A_MAIL})(?:/?>|\s[^<>@]{{0,40}}[=>]))",
    re.IGNORECASE,
)
_LAYOUT = re.compile(r"</(?:div|p|blockquote|td|span|body|html)>|<br ?/?>", re.IGNORECASE)
# Not `html.parser`, which takes quadratic time over unclosed tags in many releases of Python.
# A tag's name holds no "@", so "<ana@example.com>" stays text.
_MARKUP = re.compile(
    r"<!--|<[!?][^<>]*+>"
    # Atomic, because Debian 12's Python 3.11.2 can overrun a possessive group that fails midway.
    r"|<(?P<closes>/?)(?P<tag>[a-z][a-z0-9]*+(?>(?:[:-][a-z0-9]++)*))"
    r"""(?P<attributes>(?:[\s/](?:=\s*+"[^"]{0,500}+"|=\s*+'[^']{0,500}+'|[^<>])*+)?)>""",
    re.IGNORECASE,
)
_MOST_ATTRIBUTES = 2000
_ATTRIBUTE = re.compile(r"""([^\s=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_UNSEEN_STYLE = re.compile(
    r"(?:^|;)(?:display:none|visibility:hidden|mso-hide:all"
    r"|(?:opacity|max-height):0(?:\.0+)?[a-z%]{0,3})(?:!important)?(?:;|$)"
)
_NO_SIZE = re.compile(r"(?:^|;)font-size:(0(?:\.0+)?[a-z%]{0,3}(?:;|!|$))?")
_QUOTATION = re.compile(
    r"gmail_quote|gmail_attr|yahoo_quoted|moz-cite-prefix|moz-forward-container|protonmail_quote"
    r"|zmail_extra|olk_src_body_section|tutanota_quote|front-blockquote|messagereplysection"
)
# Outlook and its like mark where the history starts, and do not wrap it.
_HISTORY_FOLLOWS = re.compile(r"divrplyfwdmsg|stopspelling|zwchr")
_CODE = {name: re.compile(f"</{name}", re.IGNORECASE) for name in ("script", "style", "title")}
_NOT_SHOWN = {"head", "template", "xml", "blockquote"}
_EMPTY = {"br", "hr", "img", "meta", "link", "input", "wbr", "col", "area", "base", "source"}
_BLOCKS = {"div", "p", "tr", "li", "table", "blockquote", "pre", "ul", "ol", "hr", "section"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_LONG_ENTITY = re.compile(r"&#[0-9]{10,}")


def is_html(text: str) -> bool:
    """A plain mail that quotes or mentions a tag or two is still plain."""
    if _OPENS_AS_HTML.match(text.lstrip()):
        return True
    first_line = text.lstrip().partition("\n")[0]
    return not first_line.startswith(">") and len(_LAYOUT.findall(first_line)) > 1


def html_as_text(source: str) -> str:
    page = _Page()
    for piece in _pieces(source):
        if isinstance(piece, str):
            page.write(piece)
        elif piece["closes"]:
            page.close(piece["tag"].lower())
        else:
            attributes = _attributes(piece["attributes"])
            if _HISTORY_FOLLOWS.search(attributes.get("id", "")):
                break
            page.open(piece["tag"].lower(), attributes)
    return "\n".join(" ".join(line.split()) for line in "".join(page.text).split("\n"))


def _pieces(source: str) -> Iterator[str | re.Match[str]]:
    """Text and tags, without comments, scripts and style sheets."""
    at = 0
    while markup := _MARKUP.search(source, at):
        yield source[at : markup.start()]
        at = markup.end()
        if markup[0] == "<!--":
            comment_end = source.find("-->", at - 2)
            at = comment_end + 3 if comment_end >= 0 else len(source)
        elif markup["tag"] and not markup["closes"] and markup["tag"].lower() in _CODE:
            code_end = _CODE[markup["tag"].lower()].search(source, at)
            at = code_end.start() if code_end else len(source)
        elif markup["tag"]:
            yield markup
    yield source[at:]


def _attributes(source: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(source[:_MOST_ATTRIBUTES].lower())
    return {name: "".join(values) for name, *values in found}


class _Page:
    def __init__(self) -> None:
        self.text = ["\n"]
        # Each open element: its tag, whether it is left out, and whether its letters have no size.
        self._open = [("", False, False)]
        self._open_tags: Counter[str] = Counter()

    def write(self, source: str) -> None:
        _, left_out, sizeless = self._open[-1]
        if left_out or sizeless:
            return
        # `unescape` raises on a number of thousands of digits.
        words = html.unescape(_LONG_ENTITY.sub("", source))
        if not self._open_tags["pre"]:
            words = words.replace("\n", " ")
        if words.strip() or (words and self.text[-1] != "\n"):
            self.text.append(words)

    def open(self, tag: str, attributes: dict[str, str]) -> None:
        # The end tags of these may be left out.
        if tag == "body":
            self.close("head")
        elif tag in ("p", "li", "td") and self._open[-1][0] == tag:
            self.close(tag)
        self._space(tag)
        if tag in _EMPTY:
            return
        _, left_out, sizeless = self._open[-1]
        style = "".join(attributes.get("style", "").split())
        # Layouts set a size of nought on a wrapper, and a real size again inside it.
        if size := _NO_SIZE.search(style):
            sizeless = bool(size[1])
        names = " ".join(attributes.get(key, "") for key in ("class", "id", "name"))
        hidden = "hidden" in attributes or bool(_UNSEEN_STYLE.search(style))
        left_out = left_out or hidden or tag in _NOT_SHOWN or bool(_QUOTATION.search(names))
        if tag == "blockquote" and not self._open[-1][1]:
            # The mark shows where the quotation ended, so that words below it are seen to be new.
            self.text += [">", "\n"]
        self._open.append((tag, left_out, sizeless))
        self._open_tags[tag] += 1

    def close(self, tag: str) -> None:
        while self._open_tags[tag]:
            closed, _, _ = self._open.pop()
            self._open_tags[closed] -= 1
            if closed == tag:
                self._space(tag)
                break

    def _space(self, tag: str) -> None:
        if self._open[-1][1]:
            return
        if tag == "br" or (tag in _BLOCKS and self.text[-1] != "\n"):
            self.text.append("\n")
        elif tag in ("td", "th"):
            self.write(" ")
