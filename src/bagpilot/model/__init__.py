"""A model of the robot, fitted to its recordings, and the environment that it makes."""

from bagpilot.model.episodes import Controller, Rollouts, roll_out
from bagpilot.model.fitting import Model, fit_model, why_no_model
from bagpilot.model.plant import EXACT, HARSH, LIKELY, Perturbation
from bagpilot.model.simulation import ModelEnvironment, ModelStep

__all__ = [
    "EXACT",
    "HARSH",
    "LIKELY",
    "Controller",
    "Model",
    "ModelEnvironment",
    "ModelStep",
    "Perturbation",
    "Rollouts",
    "fit_model",
    "roll_out",
    "why_no_model",
]
