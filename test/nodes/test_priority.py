import json
import os
import subprocess
import sys

import pytest

# Prints the scheduling policies of two threads: inside, after the work, and outside.
NODE = """
import json, os, threading, time
from bagpilot.nodes.runtime.priority import real_time_priority
other = threading.Thread(target=time.sleep, args=[60], daemon=True)
other.start()
def policies():
    return [os.sched_getscheduler(thread) for thread in (0, other.native_id)]
{before}
with real_time_priority():
    seen, end = [policies()], time.thread_time() + {busy}
    while time.thread_time() < end:
        pass
    seen.append(policies())
print(json.dumps([*seen, policies()]))
"""
ASKING = "import os; os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(20))"
ORDINARY, REAL_TIME = [os.SCHED_OTHER] * 2, [os.SCHED_RR] * 2


def policies(before="", busy=0):
    code = NODE.format(before=before, busy=busy)
    return json.loads(subprocess.check_output([sys.executable, "-c", code], timeout=60))


@pytest.fixture
def granted():
    if os.nice(0) > 0 or subprocess.run([sys.executable, "-c", ASKING], timeout=60).returncode:
        pytest.skip("this user gets no real-time priority")


def test_every_thread_has_real_time_priority_while_the_node_runs(granted):
    assert policies() == [REAL_TIME, REAL_TIME, ORDINARY]


def test_a_node_that_never_pauses_loses_its_priority_and_runs_on(granted):
    assert policies(busy=0.8) == [REAL_TIME, ORDINARY, ORDINARY]


def test_a_node_that_the_user_has_made_nice_stays_so():
    assert policies("os.nice(1)") == [ORDINARY] * 3


def test_a_node_runs_on_where_priority_is_refused():
    refused = """
import resource
resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
os.setuid(os.getuid() or 65534)
"""
    assert policies(refused) == [ORDINARY] * 3
