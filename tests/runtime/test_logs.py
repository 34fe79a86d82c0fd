import json
import subprocess
import sys

COMPLAINS = """
import logging
from refundry.runtime.telemetry.logs import configure_logging, log
configure_logging("intake", "info")
for _ in range(3):
    logging.getLogger("library").error("away")
    log.error("ours")
logging.getLogger("library").error("something else")
"""


def test_a_library_that_repeats_itself_is_logged_once_and_our_own_lines_always():
    ended = subprocess.run([sys.executable, "-c", COMPLAINS], capture_output=True, check=True)
    said = [json.loads(line)["event"] for line in ended.stderr.splitlines()]
    assert said == ["away", "ours", "ours", "ours", "something else"]
