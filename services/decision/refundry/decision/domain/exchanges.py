"""Completes the claim for an exchange: its line, the variant that is wanted, and consent to it."""

from collections.abc import Mapping, Sequence

from refundry.contracts.codes import Action, ClaimReason, Intent, Phrase, Reason
from refundry.contracts.facts import Claim
from refundry.contracts.orders import LineKind, Order, Units, Variant
from refundry.contracts.personal_data import Mention, VariantWords
from refundry.contracts.tickets import Reading
from refundry.decision.domain.items import Items, MentionedItems
from refundry.decision.domain.stages import Question
from refundry.decision.domain.update import CaseUpdate
from refundry.decision.domain.variants import VariantNames, terms_of
from refundry.rules.policy import GOODS_RULES

# The shop is asked for the variants of no more lines than this.
_MOST_LINES = 5
_MOST_MESSAGES = 5
_ANSWERS = (Phrase.YES, Phrase.NO, Phrase.THANKS)


def lines_to_look_up(
    claim: Claim, mentions: Sequence[Mention], order: Order, names: Mapping[str, str]
) -> list[str]:
    """Returns the few lines whose variants the claim may need."""
    if claim.intent is not Intent.EXCHANGE or Action.EXCHANGE not in order.unit_actions:
        return []
    goods, known = order.lines_of(LineKind.GOODS), [units.line_id for units in claim.lines]
    if known and not mentions:
        return known if len(known) == 1 else []
    if len(goods) <= _MOST_LINES:
        return [line.id for line in goods]
    said = MentionedItems(claim, mentions, order, names)
    meant = [units.line_id for units in said.items(Items()).lines]
    named = sorted(said.named_as("affected")) + sorted(said.named_as("unsure", "background"))
    return list(dict.fromkeys([*known[:1], *meant, *named]))[:_MOST_LINES]


class Exchange:
    """The variants that the shop listed, held against what the customer has said of them."""

    def __init__(
        self,
        update: CaseUpdate,
        order: Order,
        line_names: Mapping[str, str],
        variants: Sequence[Variant],
        variant_names: Mapping[str, str],
    ) -> None:
        self._said, self._line_names = update.personal_data.variant_words, line_names
        self._goods = {line.id: line for line in order.lines_of(LineKind.GOODS)}
        self._variants, self._variant_names = variants, variant_names
        self._bought = {v.line_id: v.id for v in variants if v.bought and v.line_id in self._goods}
        self._products = {line: VariantNames(self._names_of(line)) for line in self._bought}

    def without_the_wish(self, mentions: Sequence[Mention]) -> list[Mention]:
        """Removes the words for what is wanted: the "green" of "in green" names no green scarf."""
        wish = set().union(*(product.words_for(self._said) for product in self._products.values()))
        return [
            m if m.on_form else m.replace(words=tuple(w for w in m.words if w not in wish))
            for m in mentions
        ]

    def items(self, said: MentionedItems, known: Items) -> Items:
        """Returns the units that are named, or else the one line that the wish can be for."""
        items = said.items(known)
        if items.lines or len(self._goods) == 1:
            return items
        lines = said.named_as("affected", "unsure")
        if not lines and len(self._goods) <= _MOST_LINES:
            lines = {line_id for line_id in self._products if self._wanted(line_id, None)}
        if len(lines) != 1:
            return items
        (line,) = (self._goods[line_id] for line_id in lines)
        units = Units(line_id=line.id, count=line.quantity)
        if line.quantity == 1:
            return Items((units,))
        return said.items(Items((units,), (line.id,)))

    def variants_for(self, claim: Claim) -> tuple[Variant, ...]:
        """Returns the variants of the claim's one line."""
        line_id = self._line_of(claim)
        return tuple(variant for variant in self._variants if variant.line_id == line_id)

    def with_variant(self, update: CaseUpdate) -> CaseUpdate:
        """Sets the variant that the words mean, once the line is known."""
        claim, line_id = update.claim, self._line_of(update.claim)
        if update.case.own_payouts and not self._said:
            # It has been granted, and the order may since have gained the new line.
            names = self._names_of(line_id) or update.personal_data.variant_names
            return update.with_personal_data(variant_names=names)
        variant = self._wanted(line_id, claim.variant) if line_id in self._products else None
        if variant is None and self._wants_the_same_again(claim, line_id):
            return update.with_claim(
                intent=Intent.RESHIP, chosen_on_form=False, variant=None, confirmed=None
            ).with_personal_data(variant_words=())
        if line_id is None:
            return update.with_claim(variant=None)
        if variant != claim.variant:
            update = update.with_claim(variant=variant, confirmed=None)
        return update.with_personal_data(variant_words=(), variant_names=self._names_of(line_id))

    def _line_of(self, claim: Claim) -> str | None:
        lines = [units.line_id for units in claim.lines] or list(self._goods)
        return lines[0] if len(lines) == 1 else None

    def _names_of(self, line_id: str | None) -> dict[str, str]:
        listed = (variant.id for variant in self._variants if variant.line_id == line_id)
        return {id_: self._variant_names.get(id_, "") for id_ in listed}

    def _wanted(self, line_id: str, before: str | None) -> str | None:
        name = self._line_names.get(line_id, "")
        return self._products[line_id].wanted(self._said, self._bought[line_id], before, name)

    def _wants_the_same_again(self, claim: Claim, line_id: str | None) -> bool:
        """Whether "exchange" means a replacement: for a fault, with no other variant asked for."""
        if claim.reason not in GOODS_RULES or Reason.VARIANT_MISSING in claim.asked_for:
            return False
        ordered = terms_of(self._line_names.get(line_id or "", ""))
        # "You sent another colour" asks for none.
        is_mix_up = claim.reason is ClaimReason.WRONG_ITEM
        return not any(
            set(words.plain) - ordered or (words.another and not is_mix_up) for words in self._said
        )


def as_answer(update: CaseUpdate, reading: Reading, question: Question | None) -> Reading:
    """Reads a reply to a question about an exchange in the light of the variants' names.

    What comes back is a pick or a yes only if it can mean nothing else.
    """
    offered = question.offered if question else None
    if question is None or offered is None or offered.action is not Action.EXCHANGE:
        return reading
    names, words = update.personal_data.variant_names, reading.variant or VariantWords()
    if Reason.VARIANT_MISSING in question.about:
        return _from_the_list(reading, [o.variant for o in question.options if o.variant], names)
    if offered.variant is None:
        return reading
    product = VariantNames(names)
    if product.contradicts(words, offered.variant):
        phrase = None if reading.phrase in _ANSWERS else reading.phrase
        return reading.replace(phrase=phrase, corrects=True, picks=())
    if words.agrees and not reading.picks and product.exactly(words, [offered.variant]):
        return _nothing_but(reading).replace(phrase=Phrase.YES)
    return reading.replace(variant=None) if reading.phrase is Phrase.YES else reading


def _from_the_list(reading: Reading, listed: list[str], names: Mapping[str, str]) -> Reading:
    product, words = VariantNames(names), reading.variant or VariantWords()
    place = reading.picks[0] if len(reading.picks) == 1 else 0
    picked = listed[place - 1] if 0 < place <= len(listed) else None
    named = product.exactly(words, listed) if words.nothing_else else None
    # Without the names, nothing shows that a number is no size.
    may_be_a_size = reading.variant is not None and (product.has_any(words) or not names)
    if picked and may_be_a_size and named != picked:
        # They are asked to confirm the size of that name, if we offer one, or else the pick.
        is_offered = VariantNames({id_: names.get(id_, "") for id_ in listed}).has_any(words)
        instead = VariantWords(wanted=tuple(sorted(terms_of(names.get(picked, "")))))
        return reading.replace(picks=(), variant=words if is_offered else instead)
    only_one = len(listed) == 1 and reading.phrase is Phrase.YES
    if only_one and not product.contradicts(words, listed[0]):
        named = listed[0]
    if chosen := picked or named:
        return _nothing_but(reading).replace(picks=(listed.index(chosen) + 1,))
    names_one = product.has_any(words) and reading.phrase in _ANSWERS
    return reading.replace(picks=(), phrase=None if names_one else reading.phrase)


def _nothing_but(answer: Reading) -> Reading:
    """Drops what a model made of a variant's name: thanks, a no, a correction or a new request."""
    return answer.replace(
        variant=None,
        phrase=None,
        intent=None,
        reason=None,
        mentions=(),
        corrects=False,
        objects=False,
    )


def take_variant_words(update: CaseUpdate, reading: Reading) -> CaseUpdate:
    """Keeps what a message says of variants, until those of the line are at hand."""
    if update.claim.intent is not Intent.EXCHANGE:
        return update
    words = reading.variant
    if reading.corrects:
        # If it names no variant, the one that we had is in doubt.
        words = (words or VariantWords()).replace(another=True)
    if words is None:
        return update
    kept = (*update.personal_data.variant_words, words)[-_MOST_MESSAGES:]
    return update.with_personal_data(variant_words=kept)
