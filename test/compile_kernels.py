"""Fills Numba's cache before the tests, whose processes would otherwise each compile at once."""

import bagpilot

task = bagpilot.load_task("cartpole_swing")
bagpilot.train(task, bagpilot.collect(task)).summary()
