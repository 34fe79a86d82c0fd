"""Runs an earlier release's rules in a child process, and passes it one record at a time."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from refundry.audit.verify import release_worker
from refundry.audit.verify.findings import MissingTerms, RecordError
from refundry.audit.verify.releases import RELEASES, ReleaseUnavailable, RulesVersion, source_of
from refundry.audit.verify.rule_checks import ShopTerms
from refundry.contracts.documents import BadInput


class ReleaseProcess:
    """Talks to the `release_worker` that runs one version of the rules."""

    def __init__(self, version: RulesVersion, requests: IO[bytes], answers: IO[bytes]) -> None:
        self._version, self._requests, self._answers = version, requests, answers

    def check(self, record: Mapping[str, Any]) -> None:
        """Checks a transition that fits today's schema. Raises RecordError."""
        if finding := self.ask(f"{record['shop']} {record['type']} {json.dumps(record['data'])}"):
            raise (MissingTerms if finding["missing_terms"] else RecordError)(finding["cause"])

    def ask(self, request: str) -> Any:
        """Sends one line, and waits for the line that answers it."""
        with suppress(BrokenPipeError):
            self._requests.write(f"{request}\n".encode())
            self._requests.flush()
        if not (answer := self._answers.readline()):
            raise BadInput(f"the process that runs rules {self._version} ended without an answer")
        return json.loads(answer)


@contextmanager
def release_process(
    version: RulesVersion, terms: Mapping[str, ShopTerms], folders: tuple[Path, ...]
) -> Iterator[ReleaseProcess]:
    """Starts the release that ran these rules. Raises BadInput if its source cannot be had."""
    release = RELEASES[version]
    try:
        source = source_of(release, folders)
    except ReleaseUnavailable as cause:
        given = "No --release folder holds it unchanged, and " if folders else "It is needed, but "
        raise BadInput(
            f"Some records were decided under rules {version}, of commit {release.commit}.\n"
            f"{given}{cause}.\n"
            "In a shallow clone, run `git fetch --unshallow`. Otherwise give --release a checkout "
            "of that commit, or install from a full clone."
        ) from None
    with tempfile.TemporaryDirectory(prefix="refundry-release-") as folder:
        for path, content in source.items():
            file = Path(folder, path.partition("/refundry/")[2])
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        # Without -P, a file beside the export could be imported from the working directory.
        command = [sys.executable, "-P", "-m", release_worker.__name__, folder]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        try:
            assert child.stdin is not None
            assert child.stdout is not None
            process = ReleaseProcess(version, child.stdin, child.stdout)
            process.ask(json.dumps(terms))
            yield process
        finally:
            child.kill()
            child.communicate()
