name: cartpole_swing
description: The swing-up benchmark of MC-PILCO, in PyBullet. The rod hangs, and has 3 s to stand.
period: 0.05

observation:
  x: {topic: joint_states, joint: cart, field: position}
  angle: {topic: joint_states, joint: pole, field: position, wrap: true}   # 0 hangs
  speed: {topic: joint_states, joint: cart, field: velocity}
  rate: {topic: joint_states, joint: pole, field: velocity}

command:
  topic: effort_controller/commands
  type: std_msgs/msg/Float64MultiArray
  columns: [force]
  range: [-10, 10]   # newtons
  stop: [0]

track:
  x: {to: 0, within: 0.1}
  angle: {to: pi, within: 0.1745}   # 10 degrees
max_steps: 60

world:
  urdf: cartpole_swing.urdf
  joints: {cart: effort}
  time_step: 0.0005
  start:   # each with a standard deviation of 0.01
    cart_position: [-0.0173, 0.0173]
    cart_velocity: [-0.0173, 0.0173]
    pole_position: [-0.0173, 0.0173]
    pole_velocity: [-0.0173, 0.0173]
  noise: {sensor: 0.01}
  camera: {distance: 2.5, pitch: -8, height: -0.05}

explore: {episodes: 1, rounds: 5, hold: [0.05, 0.3]}
