extends: cartpole
name: pendulum_textbook
description: The inverted pendulum of Lagoudakis and Parr (2003), by its equation.
world: {kind: pendulum}
