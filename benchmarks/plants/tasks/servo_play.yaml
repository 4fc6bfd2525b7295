description: A servo whose gears have play and spring. Only the load has an encoder.
period: 0.02
observation: {angle: {}, goal: {set_point: [-0.8, 0.8]}}
command: {columns: [volts], range: [-6, 6]}
track: {angle: {to: goal, within: 0.03}}
terminated: abs(angle) > 3
max_steps: 500
world:
  kind: equations
  system: servo_play
  time_step: 0.005
  start: {load: [-0.03, 0.03]}
  delay: 0.01
  motor: {dead_band: 0.15, lag: 0.02}
  noise: {command: 0.03}
  sensors: {angle: {counts: 4096}}
