name: bicycle_textbook
description: The bicycle of Randlov and Alstrom (1998), by its equations, with a goal 1 km away.
period: 0.01

# Left is positive throughout. x and y are where the rear tyre touches the ground.
signals:
  x:
  y:
  heading:
  goal_x: 1000
  goal_y: 0
  goal_radius: 10
  # From the front tyre, which answers to the handlebar sooner than the rear one.
  distance: hypot(goal_x - x - 1.11 * cos(heading), goal_y - y - 1.11 * sin(heading))

observation:
  lean:
  lean_rate:
  steer:
  steer_rate:
  psi: {expr: "heading - atan2(goal_y - y, goal_x - x)", wrap: true}   # off the goal's bearing

command: {columns: [torque, shift]}
actions:   # N m on the handlebar, and metres that the rider moves sideways
  none: [0, 0]
  steer_left: [2, 0]
  steer_right: [-2, 0]
  shift_left: [0, 0.02]
  shift_right: [0, -0.02]

terminated: abs(lean) > pi / 15 or distance < goal_radius
success: distance < goal_radius
reward: (15 / pi) ** 2 * (prev.lean ** 2 - lean ** 2) + 0.01 * (prev.distance - distance)
max_steps: 72000   # 2 km
mirror:
  negate: [lean, lean_rate, steer, steer_rate, psi]
  swap: [[steer_left, steer_right], [shift_left, shift_right]]

world:
  kind: bicycle_textbook
  start: {heading: 1.5707963267948966}
  noise: {command: [0, 0.02]}

explore:
  episodes: 500
  max_steps: 20
  start:
    heading: [-3.1416, 3.1416]
    steer: [-0.0314, 0.0314]
    steer_rate: [-0.1, 0.1]
    lean: [-0.0026, 0.0026]
    lean_rate: [-0.05, 0.05]

learner:
  algorithm: lspi
  gamma: 0.86
  scale: true
  ridge: 0
  iterations: 15
  tolerance: 1e-4
  basis:
    - {kind: polynomial, degree: 2, inputs: [lean, lean_rate, steer, steer_rate]}
    - kind: expressions
      features: [sin(psi), cos(psi), sin(psi) * lean, sin(psi) * lean_rate, sin(psi) * steer, sin(psi) * steer_rate]

pictures: [tracks]
