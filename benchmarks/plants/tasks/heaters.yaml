description: Two heaters that warm each other, with slow, coarse thermometers.
period: 10
observation:
  left: {}
  right: {}
  left_goal: {set_point: [40, 50]}
  right_goal: {set_point: [38, 46]}
command: {columns: [left_power, right_power], range: [[0, 100], [0, 100]]}
track: {left: {to: left_goal, within: 0.5}, right: {to: right_goal, within: 0.5}}
terminated: left > 85 or right > 85
max_steps: 400
world:
  kind: equations
  system: heaters
  time_step: 10
  start: {left: [21, 25], right: [21, 25], room: [20, 24]}
  delay: 10
  motor: {dead_band: 3}
  noise: {command: 2, sensor: 0.06}
  sensors: {left: {resolution: 0.125, filter: 20}, right: {resolution: 0.125, filter: 25}}
