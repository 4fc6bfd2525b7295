"""The proposer of swing-ups. It imports Numba only where the model is a rigid body's."""

from contextlib import suppress

import numpy as np

from bagpilot.learn.auto.selection import Proposal, Selection
from bagpilot.model.rigid_body.structure import RigidBody
from bagpilot.policy.network import NetworkPolicy

SWING_UP_STEPS = 1_500_000  # an easy mechanism uses a third of them
# A rigid body may predict this much worse than a freer structure, and still guide best: that one
# also learns a hand's push, or the ways of the controller that made the log.
_RIVAL = 2.5
_FAIR = 0.3  # a relative error that is good enough whatever the others, as with a limit on speed


def swing_up(selection: Selection, steps: int) -> None:
    """Enter a network that brings a mechanism to a far goal and holds it, if the task is such."""
    model = selection.model
    bearable = max(_RIVAL * model.tried[model.structures[0]].score, _FAIR)
    bodies = [s for s, e in model.tried.items() if isinstance(s, RigidBody) and e.score <= bearable]
    if not bodies or selection.objective.goal.unseen:
        return
    from bagpilot.learn.auto.swing_up.problem import NoSwingUp, Problem
    from bagpilot.learn.auto.swing_up.search import Search

    def progress(done: int) -> None:
        selection.progress("learning a swing-up", min(done, steps), steps)

    # A poor model may have no regulator, and may run away.
    with suppress(NoSwingUp, np.linalg.LinAlgError), np.errstate(all="ignore"):
        problem = Problem(model, bodies[0], selection.rng)
        search = Search(problem, selection.objective.perturbation, steps, selection.rng, progress)
        found = search.run()
        policy = NetworkPolicy(selection.info, search.inputs, found.layers)
        entered = selection.enter([Proposal("gradient through sampled models", policy)])
        assert entered is not None
        if selection.objective.tracks:
            # Where a rigid body cannot be brought to a stated pose, the others fail too.
            last = found.caught > 0.5 or bodies[0] is model.structures[0]
        else:  # The pose was a guess, and a goal that ends the episode need not be held at all.
            lasted = entered.result.succeeded & ~entered.result.rollouts.terminated
            last = found.caught > 0.5 and bool(lasted.mean() > 0.5)
        selection.concluded = selection.settled or last
