"""Checks transitions under an earlier release's rules, as a child process. See `release_process`.

Its argument is a folder with that release's `contracts` and `rules`. The first line of its input
is the shops' terms, and each later line is a record's shop, type and data, with spaces between. For
each line it writes one line of JSON: null, or what is wrong.
"""

import json
import sys

import refundry


def main(folder: str) -> None:
    # A package is taken whole from the first folder that has it, so no module of today's
    # contracts or rules can be imported after this.
    refundry.__path__ = [folder, *refundry.__path__]

    from pydantic import ValidationError

    from refundry.audit.verify.findings import MissingTerms, RecordError
    from refundry.audit.verify.rule_checks import RuleChecks
    from refundry.contracts.decisions import CaseMoved
    from refundry.contracts.disputes import DisputeMoved
    from refundry.contracts.documents import problems

    checks = RuleChecks(json.loads(sys.stdin.buffer.readline()))
    _answer(None)
    for line in sys.stdin.buffer:
        shop, event_type, data = line.decode().split(" ", 2)
        kind = CaseMoved if event_type == CaseMoved.event_type else DisputeMoved
        try:
            # A field that the release lacked would pass its rules unseen, and be believed today.
            checks.check(shop, kind.model_validate_json(data, extra="forbid"))
        except RecordError as error:
            _answer({"cause": str(error), "missing_terms": isinstance(error, MissingTerms)})
        except ValidationError as error:
            cause = f"the release that it names cannot have written it: {problems(error)[0]}"
            _answer({"cause": ascii(cause)[1:-1][:300], "missing_terms": False})
        else:
            _answer(None)


def _answer(finding: object) -> None:
    print(json.dumps(finding), flush=True)  # noqa: T201


if __name__ == "__main__":
    main(sys.argv[1])
