name: gym_acrobot
description: Gymnasium's Acrobot-v1. Its reward and termination are learned from the samples.
period: 0.2
observation: [cos1, sin1, cos2, sin2, rate1, rate2]
command: {stop: 1}
actions: {back: 0, none: 1, forth: 2}
success: terminated
max_steps: 500
world: {kind: gym, id: Acrobot-v1}
explore: {episodes: 200}
