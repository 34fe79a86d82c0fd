"""Sets a mail's greeting and signature apart from what it says.

A line that says something stays, wherever it stands: dropping "P.S. only the mug" would turn a
correction into a yes.
"""

import re
from collections.abc import Collection

from refundry.understanding.domain.vocabulary import flat, words_for

_GREETING, _SIGN_OFF = words_for("greeting"), words_for("sign_off")
# Words that give away a line as a message, however much it is set out like a name.
_SAYS_SOMETHING, _FOOTER = words_for("not_a_name"), words_for("footer")
_ANSWER = re.compile("|".join(words_for(name).pattern for name in ("yes", "ok", "no", "thanks")))
_POSTSCRIPT = re.compile(r"\W*(?:p\.? ?[sd]|n\.? ?b|btw|edit|update|obs)\b", re.IGNORECASE)
_NAME = re.compile(r"[-~]* ?[^\W\d_]+\.?(?:[ '-][^\W\d_]+\.?){0,2}")
_CONTACT = re.compile(r"\S+@\S+|(?:https?://|www\.)\S+|\+?\d[\d ()./-]{6,}|\b(?:[Nn]o|PS)\.? ?\d")
_LONGEST_SIGNATURE_LINE = 100
_MOST_SIGNATURE_LINES = 40


def last_lines(text: str, count: int) -> set[str]:
    """Returns a text's last `count` lines that are not blank, as `flat` writes them."""
    lines = [line for line in text.split("\n") if line.strip()] if count > 0 else []
    return set(map(flat, lines[-count:][:_MOST_SIGNATURE_LINES]))


def body_and_signature(
    words: str, author: str = "", ending: Collection[str] = ()
) -> tuple[str, str]:
    """Splits a mail into its body and its signature, and drops the greeting.

    The lines in `ending` also ended an earlier mail by the same `author`.
    """
    lines = words.split("\n")
    filled = [index for index, line in enumerate(lines) if line]
    if len(filled) > 1 and _is_greeting(lines[filled[0]]):
        lines[filled.pop(0)] = ""
    names = set(re.findall(r"[^\W\d_]+", flat(author)))
    repeated = {index for index in filled[-_MOST_SIGNATURE_LINES:] if flat(lines[index]) in ending}
    signature: list[str] = []
    in_footer = False
    for index in filled[1:][-_MOST_SIGNATURE_LINES:]:
        line = lines[index]
        # A footer goes on to the end of its paragraph, as a wrapped line does.
        in_footer = in_footer and bool(lines[index - 1]) and not signature[-1].endswith(".")
        in_footer = (in_footer or _is_footer(line)) and not _POSTSCRIPT.match(line)
        if signature:
            belongs = _is_title(line) or (index in repeated and not _POSTSCRIPT.match(line))
        else:
            rest = [lines[later] for later in filled[-_MOST_SIGNATURE_LINES:] if later > index]
            belongs = _starts_signature(line, rest, names) or (
                index in repeated and _is_title(line)
            )
        if belongs or in_footer:
            signature.append(line)
    return _without(lines, signature, names), "\n".join(signature)


def _without(lines: list[str], signature: list[str], names: set[str]) -> str:
    kept, dropping = [], list(signature)
    for line in reversed(lines):
        if dropping and line == dropping[-1]:
            dropping.pop()
        else:
            kept.append(line)
    body = "\n".join(reversed(kept)).strip()
    # As in "Thank you so much! Eva".
    inline = re.search(
        r"(?:(?<=[^\W\d][.,!])|(?<=[Tt]hank you)|(?<=[Tt]hanks))"
        r"[ -]+([^\W\d_]+(?: [^\W\d_]+){0,2})\.?$",
        body[-80:],
    )
    if inline and set(flat(inline[1]).split()) <= names and not _says_something(inline[1]):
        return body[: -len(inline[0])]
    return body


def _is_greeting(line: str) -> bool:
    return len(line) < _LONGEST_SIGNATURE_LINE and bool(
        _GREETING.fullmatch(flat(line)) and not _says_something(line)
    )


def _starts_signature(line: str, rest: list[str], names: set[str]) -> bool:
    if len(line) > _LONGEST_SIGNATURE_LINE:
        return False
    if _SIGN_OFF.fullmatch(flat(line)):
        return True
    words = re.findall(r"[^\W\d_]+", flat(line))
    if words and not _says_something(line):
        if set(words) <= names or (names & set(words[:2]) and _is_title(line)):
            return True
        is_name = _NAME.fullmatch(line) and line.lstrip("-~ ").istitle()
        return bool(is_name and len(rest) <= 6 and all(map(_is_title, rest)))
    return False


def _is_title(line: str) -> bool:
    """Returns whether a line reads like a name, a job, a firm, an address or contact details."""
    if len(line) > _LONGEST_SIGNATURE_LINE:
        return False
    if _SIGN_OFF.fullmatch(flat(line)):
        return True
    rest = _CONTACT.sub(" ", line)
    words = re.findall(r"[^\W\d_]{4,}", rest)
    plain = sum(word.islower() for word in words)
    return plain * 2 <= len(words) and not _says_something(rest) and not re.search("[?$€£%]", rest)


def _is_footer(line: str) -> bool:
    return _FOOTER.search(flat(line[:400])) is not None


def _says_something(line: str) -> bool:
    text = flat(line)
    return bool(_SAYS_SOMETHING.search(text) or _ANSWER.fullmatch(text.strip(" .,!")))
