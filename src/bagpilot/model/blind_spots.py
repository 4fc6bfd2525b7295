"""What a recording cannot tell, in words."""

import numpy as np

from bagpilot.model.diagnostics import CLOSED_LOOP
from bagpilot.model.fitting import Model

_VAGUE = 0.3  # the standard error of a command's effect, over that effect
_QUIET = 0.05  # of a command's spread: less news than this hardly stirs the fast modes
_NO_BETTER = 0.7  # of the error of predicting no change


def blind_spots(model: Model) -> list[str]:
    """A sentence for each, with what to record."""
    series, facts = model.series, model.diagnostics
    signals = np.hstack([series.outputs, series.commands]).T
    names = (*series.names, *series.command_names)
    spans = (f"{n} {c.min():.3g} to {c.max():.3g}" for n, c in zip(names, signals, strict=True))
    seconds = series.remaining.max() * series.period
    lines = [
        f"What happens beyond the recorded ranges: {', '.join(spans)}.",
        f"Any drift or heating that takes longer than the longest episode, {seconds:.5g} s.",
    ]
    for name, column, feedback, excitation, doubt in zip(
        series.command_names,
        series.commands.T,
        facts.feedback,
        facts.excitation,
        facts.effect_doubt,
        strict=True,
    ):
        controlled = f"A controller chose {name} by the readings. " * bool(feedback > CLOSED_LOOP)
        if not np.ptp(column):
            lines.append(f"What {name} does: it never changed. Record it at other values.")
        elif doubt > _VAGUE:
            remedy = (
                "Step the set point, or add random commands" if controlled else "Move it further"
            )
            lines.append(f"What {name} does. {controlled}{remedy}.")
        elif controlled:
            lines.append(
                f"Delay and fast modes, with any certainty. {controlled}The model holds best for "
                "motion like the logged one. Random commands added to the controller's would help."
            )
        elif excitation < _QUIET:
            lines.append(f"Delay and fast modes, since {name} only changed smoothly. Record steps.")
    relative = facts.held_out.relative
    if lost := ", ".join(np.array(series.names)[relative.min(axis=0) > _NO_BETTER]):
        lines.append(f"What moves {lost}: the model predicts it hardly better than no change.")
    return lines
