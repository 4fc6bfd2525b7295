name: gym_cartpole
description: Gymnasium's CartPole-v1. Its reward and termination are learned from the samples.
period: 0.02
observation: [x, speed, angle, rate]
actions: {left: 0, right: 1}
max_steps: 500
world: {kind: gym, id: CartPole-v1}
explore: {episodes: 20}
