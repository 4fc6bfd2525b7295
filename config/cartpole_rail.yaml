extends: cartpole
name: cartpole_rail
description: The cart-pole as hardware has it, on a rail of +-2.4 m. Only a failure is punished.
period: 0.05

observation:   # after angle and rate
  x: {topic: joint_states, joint: cart_slider, field: position}
  speed: {topic: joint_states, joint: cart_slider, field: velocity}

terminated: abs(angle) > 0.6 or abs(x) > 2.4
reward: -1 if terminated else 0
max_steps: 3000

# On a robot: stop beyond these, and begin an episode once the pole is held upright.
limits: {x: [-4, 4]}
ready: abs(angle) < 0.1 and abs(rate) < 0.3 and abs(x) < 0.5 and abs(speed) < 0.3

world:
  start: {angle: [-0.05, 0.05], rate: [-0.05, 0.05], x: [-0.05, 0.05], speed: [-0.05, 0.05]}
  camera: {follow: null, distance: 3.6}

explore: {episodes: 50}

# No symmetry is assumed, and the default learner needs no settings.
mirror: null
learner: null
