"""A plain A4 document. Text is only drawn: no markup in it is read, and no link is made."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import noto_cjk_sans_jp_regular
import pymupdf_fonts
from fpdf import FPDF, FontFace

INK, MUTED, RULE, WASH, ACCENT = (
    (25, 32, 44),
    (100, 110, 125),
    (214, 219, 227),
    (244, 246, 249),
    (24, 68, 122),
)
# FiraGO has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari and Thai.
_FONTS = {("text", ""): "figo", ("text", "B"): "figbo", ("symbols", ""): "symbol2"}
_FIRST_EAST_ASIAN = "\u1100"


class PdfDocument(FPDF):
    """An A4 PDF with the headings, paragraphs and tables that an evidence pack uses."""

    def __init__(self, footer: str, folder: Path, *, east_asian: bool) -> None:
        super().__init__(format="A4")
        self._footer = footer
        # Otherwise the library would put a page count wherever a customer typed its alias.
        self.alias_nb_pages("")
        for (family, style), name in _FONTS.items():
            (folder / f"{name}.ttf").write_bytes(pymupdf_fonts.myfont(name))
            self.add_font(family, style, folder / f"{name}.ttf")
        fallbacks = ["symbols"]
        # That font is large, so it is loaded only for text that needs it.
        if east_asian:
            self.add_font("cjk", "", str(noto_cjk_sans_jp_regular.FONT_PATH))
            fallbacks.insert(0, "cjk")
        self.set_fallback_fonts(fallbacks, exact_match=False)
        self.set_text_shaping(True)
        self.set_margins(20, 18, 20)
        self.set_auto_page_break(True, 20)
        self.set_draw_color(RULE)
        self.add_page()

    def footer(self) -> None:
        self.set_y(-14)
        self._style(8, MUTED)
        self.cell(self.epw - 20, 5, _printable(self._footer))
        self.cell(20, 5, f"Page {self.page_no()}", align="R")

    def title_block(self, above: str, title: str) -> None:
        self._style(10, ACCENT, "B")
        self._write(above, 6)
        self._style(20, INK, "B")
        self._write(title, 10)
        self.ln(2)

    def heading(self, text: str) -> None:
        if self.will_page_break(32):
            self.add_page()
        self.ln(5)
        self._style(12, ACCENT, "B")
        self._write(text, 7)
        self.line(self.l_margin, self.y, self.w - self.r_margin, self.y)
        self.ln(2.5)

    def label(self, text: str) -> None:
        if self.will_page_break(14):
            self.add_page()
        self._style(8.5, MUTED, "B")
        self._write(text, 4.5)

    def paragraph(self, text: str, size: float = 10) -> None:
        self._style(size, INK)
        self._write(text, size / 2)
        self.ln(2)

    def numbered(self, texts: Sequence[str]) -> None:
        for number, text in enumerate(texts, start=1):
            if self.will_page_break(10):
                self.add_page()
            self._style(10, ACCENT, "B")
            self.cell(7, 5, f"{number}.")
            self.paragraph(text)

    def quotation(self, text: str) -> None:
        self._style(9.5, INK)
        self.set_fill_color(WASH)
        self._write(text, 5.5, fill=True)
        self.ln(3)

    def grid(
        self,
        rows: Sequence[Sequence[str]],
        widths: Sequence[int],
        *,
        headed: bool = True,
        summed: bool = False,
    ) -> None:
        """Draws a table.

        If `summed`, all columns but the first hold figures, and the last row is their total.
        """
        self.set_fill_color(255)
        self._style(9.5, INK)
        with self.table(
            col_widths=tuple(widths),
            first_row_as_headings=headed,
            headings_style=FontFace(emphasis="BOLD", color=MUTED, fill_color=WASH),
            borders_layout="HORIZONTAL_LINES",
            text_align=("LEFT", *["RIGHT" if summed else "LEFT"] * (len(widths) - 1)),
            line_height=5,
            padding=1.3,
        ) as table:
            for place, row in enumerate(rows, start=1):
                total = FontFace(emphasis="BOLD") if summed and place == len(rows) else None
                cells = table.row(style=total)
                for column, text in enumerate(row):
                    names_it = not headed and column == 0
                    cells.cell(_printable(text), style=FontFace(color=MUTED) if names_it else None)

    def _style(self, size: float, colour: tuple[int, int, int], style: str = "") -> None:
        self.set_font("text", style, size)
        self.set_text_color(colour)

    def _write(self, text: str, height: float, *, fill: bool = False) -> None:
        for line in _printable(text).split("\n"):
            align = "R" if _runs_leftwards(line) else "L"
            self.multi_cell(0, height, line, align=align, fill=fill, new_x="LMARGIN", new_y="NEXT")


def has_east_asian(text: str) -> bool:
    return any(c >= _FIRST_EAST_ASIAN and unicodedata.east_asian_width(c) in "WFH" for c in text)


def _runs_leftwards(line: str) -> bool:
    directions = (unicodedata.bidirectional(c) for c in line)
    return next((one for one in directions if one in ("L", "R", "AL")), "L") != "L"


def _printable(text: str) -> str:
    """Removes control characters, which could reorder or hide words."""
    spaced = text.replace("\t", " ")
    kept = (
        c for c in spaced if c in "\n\u200c\u200d" or not unicodedata.category(c).startswith("C")
    )
    return "".join(kept)
