"""Finds the name to greet a requester by, if what Zendesk holds is a person's name."""

import re
from dataclasses import dataclass

from refundry.contracts.personal_data import sanitize_text

_LONGEST, _MOST_WORDS = 60, 6
# Zendesk makes up a name from the address of a sender who gives none: "Eva.berg84", "Info".
_NO_PERSON = frozenset({
    "account", "accounts", "admin", "anonymous", "billing", "caller", "client", "cliente",
    "contact", "contacto", "contato", "customer", "deleted", "email", "guest", "hello", "help",
    "info", "kontakt", "kunde", "mail", "me", "no-reply", "none", "noreply", "null", "office",
    "orders", "sales", "service", "shop", "support", "team", "test", "undefined", "unknown",
    "user", "visitor", "gmbh", "inc", "llc", "ltd", "ltda", "sarl",
})  # fmt: skip
_TITLES = frozenset({
    "dame", "don", "dona", "doña", "dr", "dra", "familie", "frau", "herr", "madame", "miss",
    "mlle", "mme", "monsieur", "mr", "mrs", "ms", "mx", "prof", "rev", "sir", "sr", "sra",
    "srta", "the",
})  # fmt: skip


@dataclass(frozen=True)
class Name:
    """A requester's name, in the two forms that a greeting can use."""

    whole: str
    # The whole name too, where it begins with a title or an initial.
    first: str


def name_to_greet(written: str | None) -> Name | None:
    """Parses a requester's name.

    Returns None for an address, a number, a mailbox's role, or anything else that is no name.
    """
    if not written or len(written) > _LONGEST:
        return None
    family, _, given = written.strip(" \"'").partition(",")
    name = " ".join(f"{given} {family}".split())
    if sanitize_text(name) != name or re.search(r"[\d,/#&+°()]", name):
        return None
    words = [word.rstrip(".").casefold() for word in name.split()]
    if len(words) > _MOST_WORDS or sum(map(str.isalpha, name)) < 2 or _NO_PERSON & set(words):
        return None
    if name.isupper() or name.islower():
        name = name.title()
    is_formal = words[0] in _TITLES or len(words[0]) < 2 or "." in name.split()[0]
    return Name(whole=name, first=name if is_formal else name.split()[0])
