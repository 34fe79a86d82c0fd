"""Judges who sent a comment: whether Zendesk doubts them, it is a machine, or the shop lists it."""

from refundry.contracts.shop import Escalation
from refundry.ports.helpdesk_records import Audit, History

# Zendesk's comment flags.
_AUTO_GENERATED = 4
# An attachment was too large, a name was cut short, or there were too many in copy.
_NOT_ABOUT_THE_AUTHOR = {5, 16, 18}
_ALWAYS_DOUBTS = {0, 2, 3, _AUTO_GENERATED, 11, 14, 20, 21, 22}

_BOUNCES_COME_FROM = ("mailer-daemon", "postmaster")


def is_doubted(audit: Audit) -> bool:
    """Returns whether Zendesk doubts who wrote a comment.

    An unknown flag counts as a doubt, unless it is marked as trusted.
    """
    metadata = audit.metadata
    flags = set(metadata.flags)
    trusted = {flag for flag in flags if metadata.trusts(flag)} - _ALWAYS_DOUBTS
    # Zendesk calls the whole comment untrusted even for an attachment that was too large.
    unexplained = not metadata.trusted and flags.isdisjoint(_NOT_ABOUT_THE_AUTHOR)
    return unexplained or bool(flags - trusted - _NOT_ABOUT_THE_AUTHOR)


def is_automatic(audit: Audit) -> bool:
    """Returns whether it is an auto-reply or a bounce, by Zendesk's data and not its words."""
    mailbox = audit.via.source.address.partition("@")[0].casefold()
    return _AUTO_GENERATED in audit.metadata.flags or mailbox in _BOUNCES_COME_FROM


class EscalationList:
    """The tags and senders whose tickets a shop wants a person to see."""

    def __init__(self, escalation: Escalation) -> None:
        self._tags = {tag.casefold() for tag in escalation.tags}
        self._senders = {sender.casefold() for sender in escalation.senders}

    def includes(self, history: History) -> bool:
        requester = history.requester
        address = ((requester and requester.email) or "").strip().casefold()
        known_as = {address, f"@{address.rpartition('@')[2]}"} if address else set()
        tags = {tag.casefold() for tag in history.ticket.tags}
        return bool(tags & self._tags or known_as & self._senders)
