import pytest

import bagpilot
from bagpilot.worlds.bullet import bullet
from bagpilot.worlds.simulation import Simulation


@pytest.mark.parametrize("name", ["cartpole", "bicycle"])
def test_a_closed_window_is_reported_as_such(name, monkeypatch):
    # Closing the window ends the connection, which needs no display to try.
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setattr(bullet, "GUI", bullet.DIRECT)
    with Simulation(bagpilot.load_task(name), gui=True) as simulation:
        simulation.reset(0)
        bullet.disconnect(simulation.world.client)
        with pytest.raises(bagpilot.BagpilotError, match="window was closed"):
            simulation.step(0)
