format: 1
name: pole
period: 0.1
observation:
  angle: {topic: joint_states, joint: pole_hinge, field: position, wrap: true}
  rate: {topic: joint_states, joint: pole_hinge, field: velocity}
command:
  topic: effort_controller/commands
  type: std_msgs/msg/Float64MultiArray
  fields: ["data[0]"]
  columns: [force]
  stop: [0]
actions: {left: [-50], none: [0], right: [50]}
terminated: abs(angle) > pi / 2
reward: -1 if terminated else 0
max_steps: 300
mirror: {negate: [angle, rate], swap: [[left, right]]}
world:
  kind: pendulum
  start: {angle: [-0.2, 0.2], rate: [-0.2, 0.2]}
  noise: {command: 10}
learner:
  algorithm: lspi
  gamma: 0.95
  ridge: 1e-3
  basis: {kind: rbf, sigma: 1, centres: {angle: [-0.785, 0, 0.785], rate: [-1, 0, 1]}}
