description: A generator's voltage, by its field, through a rectifier's filter.
period: 0.02
observation: {volts: {}, goal: {set_point: [10, 24]}}
command: {columns: [exciter], range: [0, 18]}
track: {volts: {to: goal, within: 0.2}}
terminated: volts > 38
max_steps: 500
world:
  kind: equations
  system: generator
  time_step: 0.02
  start: {load: [0.1, 0.3]}
  delay: 0.02
  motor: {dead_band: 0.7}
  noise: {command: 0.1, sensor: 0.04}
  sensors: {volts: {resolution: 0.05, filter: 0.04}}
