"""What a simulated robot's joints carry."""

import numpy as np

from bagpilot.arrays import Floats
from bagpilot.worlds.articulated import ArticulatedWorld
from bagpilot.worlds.engine import BASE


def carried_by(world: ArticulatedWorld, joint: int) -> list[int]:
    """The links that a joint moves. PyBullet numbers each link after its parent."""
    links = [joint]
    for link in world.link_indices.values():
        if world.call("getJointInfo", world.body, link)[16] in links:
            links.append(link)
    return links


def mass_and_centre(world: ArticulatedWorld, links: list[int]) -> tuple[float, Floats]:
    masses = np.array([world.call("getDynamicsInfo", world.body, link)[0] for link in links])
    centres = [
        world.call("getBasePositionAndOrientation", world.body)[0]
        if link == BASE
        else world.call("getLinkState", world.body, link, computeForwardKinematics=True)[0]
        for link in links
    ]
    return float(masses.sum()), masses @ np.array(centres) / masses.sum()
