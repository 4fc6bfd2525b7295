description: The temperature at the far end of a tube, which the air takes 0.6 s to reach.
period: 0.2
observation: {air: {}, goal: {set_point: [30, 45]}}
command: {columns: [volts], range: [0, 10]}
track: {air: {to: goal, within: 0.4}}
terminated: air > 70
max_steps: 400
world:
  kind: equations
  system: air_heater
  time_step: 0.2
  start: {air: 22, coil: 22, room: [20, 24], draught: [0.9, 1.1]}
  motor: {dead_band: 0.4}
  noise: {command: 0.1, sensor: 0.05}
  sensors: {air: {resolution: 0.1, filter: 0.4, delay: 0.6}}
