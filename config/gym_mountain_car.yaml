name: gym_mountain_car
description: Gymnasium's MountainCar-v0. Its reward and termination are learned from the samples.
period: 0.05
observation: [x, speed]
command: {stop: 1}
actions: {left: 0, none: 1, right: 2}
success: terminated
max_steps: 200
world: {kind: gym, id: MountainCar-v0}
explore:
  episodes: 200
  start: {low: -1.2, high: 0.5}   # options of reset: anywhere from the wall to the flag
