"""Every number that `auto` rests on, with its reason. None is in a signal's or a reward's unit."""

# Budgets, in steps: one simulated robot for one period. They are counts, so that runs repeat.
FIRST_DESIGN_STEPS = 300_000
TUNING_STEPS = 2_400_000
VALUE_STEPS = 200_000
GRADIENT_STEPS = 3_000_000
ALONE = 2  # a proposer that is asked for by name gets so many times its budget

# The objective: SUCCESS * succeeded - log(shortfall + REGULATION * distance * travel ** SMOOTHNESS)
SUCCESS = 1.5  # 5% more successes are worth 8% of error; a failure also adds to the shortfall
REGULATION = 0.03  # small, so that it decides only where the rewards nearly tie
SMOOTHNESS = 0.27  # twice the travel must buy 17% less error
CLOSE_ENOUGH = 0.02  # of a tolerance: to follow more closely than this is worth nothing
STILL = 1.5e-3  # of the command's range, each period: to move less than this is worth nothing
CHATTER = 0.1  # of the gap between listed actions, each period: a list cannot do without it
OUTSIDE = 0.2  # shortfall of a step beyond the recording, where a limit there would be unknown

# What the recording cannot show, and a policy must bear.
# Of the fitted noise. Much of that is the model's own error, which a calm robot does not meet.
DISTURBANCE = (0.15, 1.25)
GAIN = (0.85, 1.2)  # a battery's charge, a payload
LOAD = 0.1  # standard deviations of the recorded commands: a slope, a bias, a draught
BIAS = 0.1  # standard deviations of a recorded signal: a sensor that is mounted askew
DEAD_BAND = 0.04  # of half the range: large random commands hide what small ones meet
LATENCY = 0.03  # seconds that a robot's topics add, which a simulator's recording lacks
LATENCY_PERIODS = 0.6  # at most

# Selection.
SCREENING_EPISODES = 16
FINAL_EPISODES = 96
SCREENING_HORIZON = 500  # periods; only each proposer's best runs for longer
FINAL_HORIZON = 1500
RELIABLE = 0.98  # share of successes, above which costlier proposers have little to add
SMALL_SHORTFALL = 0.02  # of the recording's own
NEAR = 3.0  # tolerances: a policy that is mostly this near needs tuning, not another kind,
MOSTLY = 0.75  # if that holds in this share of the episodes

# The goal.
PROBES = 60_000  # made-up states, on which the task's expressions are tried
PROBE_REACH = (0.03, 10.0)  # in standard deviations of the recording, evenly in the logarithm
BEST_SHARE = 0.01  # of the probes, which outline the goal
FEWEST_BEST = 30

# The linear model that regulators are designed for.
IDENTIFICATION = (128, 64)  # episodes and periods: many times the number of its weights
READINGS = (1, 2, 3, 4, 6)
COMMANDS = (2, 4, 6, 9, 13, 18, 24)  # up to the longest delay that a model can have
MAX_ORDER = 72  # a design's cost grows with the cube of it
BETTER_FIT = 0.3  # in the logarithm of the residual variance, which a longer memory must gain
PRECISION = 0.01  # of an output's usual change in a period: no fit or sensor counts as finer
AMPLITUDES = (0.35, 0.15, 0.8)  # of the range, for a linear model each: none suits every plant
LONGEST_HOLD = 8  # periods, of a random command

# The tuning of regulators.
POPULATION = 72
TUNING_EPISODES = 8
GUESSES = 160  # at most
GUESS_EPISODES = 4
GUESS_APART = 0.5  # standard deviations between the values of one setting, which mostly go together
ELITE = 10

# Decisions, for the policies without memory.
STRIDE = 0.18  # standard deviations that the state should move while a command is held
MAX_HOLD = 12  # periods
LOOK_AHEAD = 60  # decisions, which sets the discount in the model
SLOPE_GAINS = (1.5, 6.0)  # half ranges that a real-valued command moves for a usual slope

# Values.
RECORDED_SAMPLES = 20_000  # more would not change the few weights that they are for
RECORDED_GAMMA = 0.95  # of a decision: random actions tell little of a longer future
SAMPLES_A_WEIGHT = 12
SIMULATED_SAMPLES = 15_000
MAX_WEIGHTS = 750  # features times decisions: a sweep costs the samples times this
MAX_QUADRATIC = 10  # observations, whose products are 66 features
OVERLAP = 1.5  # a Gaussian's width over the distance to its neighbour
RIDGES = (1e-2, 0.1, 1.0)
ITERATIONS = 8  # of LSPI, which by then has settled or goes round in circles
ITERATES = 4  # of a run, that are screened: the last is often not the best
NEAR_GOAL = 0.3  # standard deviations, within which a plant is taken for linear
# Weights of the squared distance and command, beside the reward: from nearly none to dominant.
QUADRATIC_COSTS = ((1e-3, 1e-4), (1.0, 3e-3), (1.0, 0.03), (1.0, 0.3))

# The policy gradient. These are customary for PPO.
ROBOTS = 1024
DECISIONS = 24  # of each robot, between updates
UPDATES = (24, 48)  # the fewest that learn anything, and the most that are worth their time
BATCH = 512
WARM_UP = 2  # updates of the critic alone, which must know something before the actor can learn
STEP_SIZE = 0.006
TRACE_DECAY = 0.9
ENTROPY_BONUS = 0.03
TRUST = 1.25  # an update stops pulling on an action whose chance has changed by this factor
SHAPING = 0.3  # weight of the distance from the goal while it learns; selection does not use it

# A regulator's tuning: what it has one number for, and the mean and the standard deviation of the
# first guesses, as powers of ten. Errors and outputs are about 1 in the recording, commands too.
TUNING = {
    # The regulator's weights on the squares of:
    "error": ("error", 0.3, 0.5),  # each tracked error, beyond what its tolerance says
    "goal": ("", -0.5, 1.0),  # or else the distance from the goal
    "output": ("output", -2.0, 1.0),
    "damping": ("output", -2.0, 1.0),  # an output's change
    "command": ("command", -1.5, 1.0),
    "effort": ("command", 0.0, 1.3),  # the command's change
    # The filter's variances. Those of outputs are shares of what a prediction leaves.
    "sensor noise": ("output", 0.3, 0.8),
    "command noise": ("command", -2.3, 1.2),
    "output noise": ("", -1.0, 1.0),
    "load drift": ("", -4.5, 1.3),
    "output drift": ("", -3.5, 1.0),
    # A large error is followed as if it were this large, so that a far set point asks no leap.
    "error limit": ("error", 0.5, 0.5),
    # Feed-forward. A share is given by its odds.
    "rate filter": ("", 0.3, 0.5),  # share of a new rate
    "rate gain": ("", 1.3, 0.5),
    "acceleration gain": ("", 0.0, 0.7),
    "friction": ("", -1.8, 0.5),  # of half the command's range
    "creep": ("", -1.8, 0.4),  # of the fastest rate, at which that push is whole
    "carry": ("", 0.0, 1.0),  # share of a listed action's rounding that the next one makes up
}
