"""A comment's three bodies, as Zendesk derives them from an e-mail, a form or an API call."""

import html
import re
from collections.abc import Sequence
from html.parser import HTMLParser

from markdown_it import MarkdownIt

_MOST_BYTES = 64 * 1024
_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(
    ["backticks", "emphasis", "escape", "list", "newline"]
)
_PLACEHOLDER = re.compile(r"\{\{[^{}]*\}\}|\{%[^{}]*%\}")
_KEPT_TAGS = {"p", "div", "br", "ul", "ol", "li", "code", "pre", "b", "strong", "i", "em"}
_IN_MARKDOWN = {"code": "`", "b": "**", "strong": "**", "i": "_", "em": "_"}
_BLANK_PARAGRAPH = '<p dir="auto">&nbsp;</p>'


def written_by_a_person(text: str, images: Sequence[str] = ()) -> dict[str, str]:
    """Returns the bodies of a typed comment. `images` are those pasted in, by URL.

    A blank line becomes a paragraph of one `&nbsp;`.
    """
    paragraphs = [
        "<br>\n".join(html.escape(line, quote=False) for line in paragraph.split("\n"))
        for paragraph in re.split(r"\n[ \t]*\n", _cut(text).replace("\r\n", "\n").strip())
    ]
    paragraphs += [f'<img src="{html.escape(url)}">' for url in images]
    parts = (f'<p dir="auto">{paragraph}</p>\n{_BLANK_PARAGRAPH}' for paragraph in paragraphs)
    markup = "\n".join(parts)
    return _bodies(markup, _Markdown(markup).text)


def sent_by_api(comment: dict[str, str]) -> dict[str, str]:
    """Returns the bodies of a comment that came through the API.

    `body` is Markdown, and loses its blank lines. Placeholders in either expand to nothing.
    """
    if "html_body" in comment:
        kept = _Sanitiser(_PLACEHOLDER.sub("", _cut(comment["html_body"])))
        return _bodies(kept.markup, kept.markdown.text)
    body = re.sub(r"\n+", "\n", _PLACEHOLDER.sub("", _cut(comment["body"])))
    return _bodies(_MARKDOWN.render(body).strip(), body)


def plain_body(markup: str) -> str:
    """Returns the markup without its tags. Its escapes and its own line breaks stay."""
    spaced = re.sub(r"</?(?:p|div)\b[^>]*>", " ", re.sub(r"<br\b[^>]*>", "\n", markup))
    return re.sub(r"<[^>]*>", "", spaced).strip()


def as_displayed(markup: str) -> str:
    """Returns the words that a person sees, with one blank line between paragraphs."""
    text = _Markdown(re.sub(r"<img\b[^>]*>", "", markup)).text
    return re.sub(r"\n{3,}", "\n\n", text)


def _bodies(inner: str, body: str) -> dict[str, str]:
    markup = f'<div class="zd-comment" dir="auto">{inner}</div>'
    return {"body": body, "html_body": markup, "plain_body": plain_body(markup)}


def _cut(text: str) -> str:
    return text.encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")


class _Sanitiser(HTMLParser):
    """Keeps the tags that only format, without their attributes."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self.markup = ""
        # It is told of what is kept as that is found, which saves parsing the markup twice.
        self.markdown = _Markdown("")
        self.feed(markup)
        self.close()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _KEPT_TAGS:
            self.markup += f"<{tag}>"
            self.markdown.handle_starttag(tag, [])

    def handle_endtag(self, tag: str) -> None:
        if tag in _KEPT_TAGS and tag != "br":
            self.markup += f"</{tag}>"
            self.markdown.handle_endtag(tag)

    def handle_data(self, data: str) -> None:
        self.markup += html.escape(data, quote=False).replace("\xa0", "&nbsp;")
        self.markdown.handle_data(data)


class _Markdown(HTMLParser):
    """Writes markup as the Markdown that `body` holds."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self._parts: list[str] = []
        # For each open list, its next number, or None if it has bullets.
        self._lists: list[int | None] = []
        self.feed(markup)
        self.close()

    @property
    def text(self) -> str:
        return "\n".join(line.strip() for line in "".join(self._parts).split("\n")).strip()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("ul", "ol"):
            self._lists.append(1 if tag == "ol" else None)
        elif tag == "li" and self._lists and (number := self._lists[-1]):
            self._parts.append(f"{number}. ")
            self._lists[-1] = number + 1
        elif tag == "img":
            self._parts.append(f"![]({dict(attrs).get('src')})")
        else:
            self._parts.append((_IN_MARKDOWN | {"br": "\n", "li": "- "}).get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if tag in ("ul", "ol"):
            del self._lists[-1:]
        ends = {"p": "\n\n", "div": "\n", "li": "\n", "ul": "\n", "ol": "\n"}
        self._parts.append((_IN_MARKDOWN | ends).get(tag, ""))

    def handle_data(self, data: str) -> None:
        self._parts.append(data.replace("\n", " "))
