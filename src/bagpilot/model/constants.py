"""The model's limits and thresholds, each with its reason."""

# Limits.
MAX_OUTPUTS = 24  # the work of a fit grows with their fourth power
MIN_TRANSITIONS = 3
MAX_TRANSITIONS = 200_000  # of more, evenly spread stretches are used
MAX_HORIZON = 4000  # periods; longer episodes are simulated only this far
STRETCH = 500  # rows: long beside a model's memory, short enough to spread over a recording

# Judging a structure.
PIECES = 20  # the fewest parts that a recording is cut into, to hold some out and to resample
HELD_OUT_EVERY = 5
WINDOWS = 300  # predictions that a structure is judged by; more hardly change its error
LONGEST_PREDICTION = 100  # periods
WARM_UP = 5  # readings that a prediction may see, to find the hidden state
SUPPORT = 1.5  # errors within this factor of the best can swap places on another recording
NEGLIGIBLE_ERROR = 0.01  # of a signal's motion: no controller would notice less

# Simulating.
MEMBERS = 64  # sampled models of each structure
MARGIN = 0.25  # of the recorded range: how far beyond it a fit is still believed
RUNAWAY = 100  # recorded ranges, at which a diverging signal is held so that it stays finite
