description: A step-down converter that rings at 8 Hz, read by a coarse, filtered ADC.
period: 0.005
observation: {volts: {}, goal: {set_point: [5, 15]}}
command: {columns: [duty], range: [0, 1]}
track: {volts: {to: goal, within: 0.15}}
terminated: volts > 35
max_steps: 500
world:
  kind: equations
  system: converter
  time_step: 0.0025
  start: {supply: [22, 26], ohms: [8, 12]}
  delay: 0.005
  motor: {dead_band: 0.03}
  noise: {command: 0.004, sensor: 0.02}
  sensors: {volts: {resolution: 0.04, filter: 0.005}}
