"""The program that checks transitions under an earlier release's rules. See `release_process`.

Its argument is a folder with that release's `contracts` and `rules`. The first line of its input
is the shops' terms, and each later line is a record. For each line it writes one line of JSON:
null, or what is wrong.
"""

import json
import sys

import refundry


def main(folder: str) -> None:
    # A package is taken whole from the first folder that has it, so no module of today's
    # contracts or rules can be imported after this.
    refundry.__path__ = [folder, *refundry.__path__]

    from pydantic import ValidationError

    from refundry.audit.verify.findings import Flaw, TermsLacking
    from refundry.audit.verify.rule_checks import RuleChecks
    from refundry.contracts.decisions import CaseMoved
    from refundry.contracts.disputes import DisputeMoved
    from refundry.contracts.documents import problems

    checks = RuleChecks(json.loads(sys.stdin.buffer.readline()))
    _answer(None)
    for line in sys.stdin.buffer:
        shop, event_type, data = json.loads(line)
        kind = CaseMoved if event_type == CaseMoved.event_type else DisputeMoved
        try:
            # A field that the release lacked would pass its rules unseen, and be believed today.
            checks.check(shop, kind.model_validate_json(json.dumps(data), extra="forbid"))
        except Flaw as flaw:
            _answer({"cause": str(flaw), "terms_lacking": isinstance(flaw, TermsLacking)})
        except ValidationError as error:
            cause = f"the release that it names cannot have written it: {problems(error)[0]}"
            _answer({"cause": ascii(cause)[1:-1][:300], "terms_lacking": False})
        else:
            _answer(None)


def _answer(finding: object) -> None:
    print(json.dumps(finding), flush=True)  # noqa: T201


if __name__ == "__main__":
    main(sys.argv[1])
