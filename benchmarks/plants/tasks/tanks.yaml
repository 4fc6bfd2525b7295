description: The level of the lower of two tanks. The pump does nothing below 1 V.
period: 2
observation: {level: {}, goal: {set_point: [0.1, 0.25]}}
command: {columns: [volts], range: [0, 10]}
track: {level: {to: goal, within: 0.005}}
terminated: level > 0.45
max_steps: 600
world:
  kind: equations
  system: tanks
  time_step: 2
  start: {level: [0.05, 0.2], upper: [0.05, 0.2], outlet: [0.011, 0.013]}
  delay: 4
  motor: {dead_band: 1}
  noise: {command: 0.2, sensor: 0.0005}
  sensors: {level: {resolution: 0.001, filter: 4}}
