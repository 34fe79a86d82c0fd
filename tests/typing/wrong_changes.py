"""Changes that mypy must refuse. It reports any `type: ignore` below that silences nothing."""

from refundry.contracts.codes import Reason, State
from refundry.contracts.facts import ReviewSnapshot
from refundry.decision.domain.stages import Completed, Waiting
from refundry.decision.domain.update import CaseUpdate


def a_field_that_does_not_exist(update: CaseUpdate) -> None:
    update.claim.replace(holds=None)  # type: ignore[call-arg]
    update.with_claim(holds=None)  # type: ignore[call-arg]
    update.with_case(state=State.COMPLETED)  # type: ignore[call-arg]
    update.with_personal_data(phone=None)  # type: ignore[call-arg]
    update.with_claim(**dict.fromkeys(["holds"], 1))  # type: ignore[arg-type]


def a_value_of_the_wrong_type(update: CaseUpdate) -> None:
    update.claim.replace(hold=State.CLOSED)  # type: ignore[arg-type]
    update.with_claim(concerns=Reason.INJURY)  # type: ignore[arg-type]
    update.with_case(due=True)  # type: ignore[arg-type]
    update.with_personal_data(address="1 Elm Street")  # type: ignore[arg-type]


def what_belongs_to_another_state(review: ReviewSnapshot) -> None:
    Waiting(review=review)  # type: ignore[call-arg]
    Completed(deadline=None)  # type: ignore[call-arg]
