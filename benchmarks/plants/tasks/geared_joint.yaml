description: An arm on a gear motor follows three sines, against gravity and dry friction.
period: 0.01
observation: {angle: {}, goal: {set_point: [-0.85, 0.85]}}
command: {columns: [volts], range: [-12, 12]}
track: {angle: {to: goal, within: 0.02}}
terminated: abs(angle) > 2.5
max_steps: 1000
world:
  kind: equations
  system: geared_joint
  time_step: 0.005
  start: {angle: [-0.02, 0.02], stretch: [0.8, 1.2], phase: [0, 100]}
  delay: 0.01
  motor: {dead_band: 0.3, lag: 0.01}
  noise: {command: 0.05}
  sensors: {angle: {counts: 8192}}
