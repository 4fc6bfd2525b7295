"""A model of the robot, fitted to its recordings, and the environment that it makes."""

from bagpilot.model.environment import ModelEnvironment, ModelStep
from bagpilot.model.fitting import Model, fit_model, why_no_model
from bagpilot.model.plant import EXACT, HARSH, LIKELY, Perturbation
from bagpilot.model.rollouts import Controller, Rollouts, roll_out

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
