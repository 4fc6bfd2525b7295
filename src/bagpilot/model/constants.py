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
LONG_RUN_SUPPORT = 2  # the same for long predictions alone, of which a recording holds few
STABLE_RIVAL = 4  # a stable structure replaces one that runs away, unless it errs this much more
NEGLIGIBLE_ERROR = 0.01  # of a signal's motion: no controller would notice less

# Simulating.
MEMBERS = 64  # sampled models of each structure
MARGIN = 0.25  # of the recorded range: how far beyond it a fit is still believed
RUNAWAY = 1000  # typical changes, to which a diverging signal is held so that it stays finite

# The equations' memory.
MAX_ORDER = 4  # readings: a rate, a motor's lag and a sensor's filter beside each
MAX_HIDDEN = 24  # entries of the filter's state, whose work grows with their square
MAX_DELAY = 40  # periods
DELAY_WINDOW = 4  # successive commands: a part of a period's delay, and the zeros of sampling
EXPLAINED = 0.02  # of a typical change: where no more is left, nothing is hidden
LAGS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)  # periods; terms make up the rest
LOAD_ROWS = 50  # in shorter episodes a constant load cannot be told from noise
FILTER_MEMORY = 60  # rows after which a filter has forgotten how it began

# Their terms.
LINEAR_REACH = 5  # recorded ranges; further out, a weight that is really 0 would do harm
SIGN_WIDTHS = (0.03, 0.1, 0.25, 0.5, 1.0)  # of a signal's size: friction, dead band, saturation
# Few random commands are small, and a sharper sign fitted to the others can reverse their effect.
COMMAND_WIDTHS = (0.25, 0.5, 1.0)
KNEES = (0.15, 0.35)  # shares of a signal's range from either end, at which a slope may change
FEW_LEVELS = 8  # a command with no more values may have an effect of its own at each
MAX_TERMS = 24  # for each output
ROWS_A_TERM = 6  # fewer would fit the noise
CANDIDATES = 700  # products that are looked at in a round
SHORTLIST = 6  # of which so many for each output get an exact test
ALIKE = 0.7  # the correlation of noises from which their outputs are offered the same terms
SELECTION_ROWS = 1500  # enough to find a term that explains 2% of what is left

# Their fit.
FITTED_VALUES = 24_000  # rows times outputs: the errors of the weights are then under 1%
SMOOTHING = 0.6  # a first guess looks at what is slower than about twelve periods a cycle
ROUNDS = 12
CONVERGED = 0.005  # a row's gain in twice the log likelihood: half a percent of a variance
CLEARLY = 0.03  # the same, from which a form with more in it is taken
DECISIVE = 0.3  # the same for each output, from which a form stands whatever is held against it
FREEDOMS = (1, 3, 10)  # of the t distributions that compete with the normal one for the errors
LARGEST_WEIGHT = 30  # the prior on a term, in typical changes of its output
NOISE_FLOOR = 0.003  # of a typical change: terms that explain less are not worth finding
INDEPENDENT_NOISE = 0.01  # of each variance; else the fit chases directions that no noise excites
GROWTH_ROWS = 40  # fewer cannot show whether the noise grows
NOISE_AT_REST = 0.05  # of its mean size, at least: a recording may hold no rest at all
MOST_MOTION = 3  # typical changes of one output, beyond which it raises the noise no further
