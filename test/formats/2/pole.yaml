period: 0.05
observation:
  angle: {topic: joint_states, joint: pole_hinge, field: position, wrap: true}
  rate: {topic: joint_states, joint: pole_hinge, field: velocity}
command: {columns: [force], range: [-50, 50], slew: 800}
reward: -angle**2 - 1e-3 * force**2
terminated: abs(angle) > 1
max_steps: 40
world: {kind: pendulum, start: {angle: [-0.2, 0.2]}}
learner: {algorithm: lspi, basis: polynomial}
