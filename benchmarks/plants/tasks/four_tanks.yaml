description: Two pumps hold two levels, and each also feeds the other's tank from above.
period: 5
observation:
  left: {}
  right: {}
  left_goal: {set_point: [0.11, 0.16]}
  right_goal: {set_point: [0.12, 0.17]}
command: {columns: [first, second], range: [[0, 8], [0, 8]]}
track: {left: {to: left_goal, within: 0.003}, right: {to: right_goal, within: 0.003}}
terminated: left > 0.45 or right > 0.45
max_steps: 400
world:
  kind: equations
  system: four_tanks
  time_step: 2.5
  start: {left: [0.08, 0.15], right: [0.08, 0.15], over_left: 0.02, over_right: 0.02}
  delay: 5
  motor: {dead_band: 0.6}
  noise: {command: 0.1, sensor: 0.0003}
  sensors: {left: {resolution: 0.0005, filter: 5}, right: {resolution: 0.0005, filter: 5}}
