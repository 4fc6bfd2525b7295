"""The rounds of `autotune`, between the learner node and the controller node."""
