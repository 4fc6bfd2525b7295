"""The numbers of the swing-up search, with their reasons.

Times are in the mechanism's own unit: that in which a fall from the goal grows by a factor of e.
"""

from typing import NamedTuple


class Phase(NamedTuple):
    """A run of gradient steps."""

    steps: int
    particles: int
    near: float  # the share that begins in the regulator's basin
    network: float  # the first learning rate of the network
    law: float  # and of the linear law, which begins about right
    last: float  # the share of those that is left in the end


# The problem.
FAR = 1.0  # radians from the goal, beyond which no linear law serves
MOST_STRENGTH = 2.0  # times gravity; of a motor that can push an angle harder, a part is used
FILTER = 0.3  # the time constant of the policy's filters
TOLERANCE = 0.17, 0.1  # in radians and in a joint's width, where the task gives none
FARTHEST_LIMIT = 10  # in widths and typical rates; a limit beyond that does not matter

# The policy.
UNITS = 24  # in each hidden layer; 32 learn no better
HOLDING_ZONE = 0.9  # radians from the goal, at which network and linear law have equal shares
VIGOURS = (0.4, 1.2)  # of the regulators that are tried as the linear law
KICKS = (0.02, 0.06, 0.2)  # and the disturbances that their filters expect, in typical rates

# The cost of a period. Hanging still costs about 1.
BASIN = 0.3  # times the logarithm of the regulator's cost to go, at the end of an episode
PRECISION = 0.3  # of errors well beyond their tolerances, at the end of an episode
EFFORT = 0.01  # of a full command
# Of a change by half the range, each time unit: in attempts, in refining, and in calming.
TRAVEL = 0.003, 0.03, 0.1
JITTER = 0.02  # of half the range; a smaller change costs as its square
SATURATION = 1e-4  # keeps the output where its squashing still has a slope
MARGIN = 0.25  # of the way from the goal to a limit, in which nearing it costs
BARRIER = 0.25, 1.0  # at the limit: in attempts, which a hard one traps at the bottom; and later

# The episodes.
ANYWHERE = 0.7  # the share that begins at any angle, unless the robot is known to start hanging
# A robot that nobody puts back begins a little off, and still moving: by up to so many radians,
# and by these shares of a joint's width and of its typical rate.
UNSETTLED = 0.1, 0.05, 0.05
# The share of the selection's changes of gain, load and delay that is trained for: always, and
# where the mechanism can bear it.
HARSHNESS = 0.2, 0.7
# Seconds, and at most periods, by which a loop's latency changes either way with its computer's
# load. A swing that is timed for the recording's latency alone fails a few milliseconds from it.
LATENCY_DRIFT = 0.008, 0.4
PUSH = 0.02  # of a typical acceleration: the least disturbance
MOST_SUBSTEPS = 2
GRADIENT_BOUND = 10.0  # on a particle's cost to go, for a typical change of its state

# The search.
SPANS = (18, 26, 16, 20, 45, 80)  # of each fresh attempt; a short one finds a quick way up
IN_TIME = 0.65  # the most of the task's episode that an attempt gets
CAUGHT = 0.35  # radians from the goal
SETTLING = 16  # time that a refining episode has beyond its attempt's span
LESSON_SPAN = 8  # of an episode under the teacher
LESSON = Phase(200, 64, near=0, network=0.06, law=0, last=0.1)
ATTEMPT = Phase(100, 32, near=0.25, network=0.05, law=0.015, last=0.5)
REFINING = Phase(60, 32, near=0.25, network=0.03, law=0.009, last=0.1)
CALMING = Phase(40, 32, near=1, network=0, law=0.015, last=0.1)
PROMISING, RELIABLE = 0.6, 0.93  # shares of successes that end the attempts, and the refining
PROGRESS, STALLS = 0.04, 3  # refining ends after so many rounds that gain less
PERIODS_A_UNIT = 5  # a loop that is faster than this gets a greater budget
