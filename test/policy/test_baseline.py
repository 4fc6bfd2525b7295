import numpy as np
import pytest

import bagpilot

PLAIN = ["actions=null", "mirror=null", "command.range=[-50, 50]", "explore={kind: baseline}"]


def test_the_baseline_is_recorded_without_dither():
    law = ["baseline=100 * angle + 30 * rate", "max_steps=20"]
    samples = bagpilot.collect(bagpilot.load_task("pendulum_textbook", PLAIN + law), 2)
    expected = np.clip(samples.observations @ [100, 30], -50, 50)
    np.testing.assert_allclose(samples.commands[:, 0], expected)


def test_a_task_without_a_baseline_is_refused():
    with pytest.raises(bagpilot.BagpilotError, match="needs the task to have a `baseline`"):
        bagpilot.collect(bagpilot.load_task("pendulum_textbook", PLAIN), 1)
