import subprocess
import sys

import pytest

# A function called through PyDLL keeps the interpreter's lock.
STUCK = """
import ctypes
from bagpilot.nodes.runtime.exit_timer import exit_after
exit_after(1, {})
ctypes.PyDLL(None).sleep(100)
raise SystemExit(9)
"""


@pytest.mark.parametrize("status", [0, 2])
def test_a_process_stuck_in_native_code_ends_with_its_own_status(status):
    assert (
        subprocess.run([sys.executable, "-c", STUCK.format(status)], timeout=60).returncode
        == status
    )
