description: A stick stands on its tip, and keeps its flywheel slow.
period: 0.01
observation: {tilt: {}, gyro: {}, wheel: {field: velocity}}
command: {columns: [volts], range: [-12, 12]}
track: {wheel: {within: 5}}
terminated: abs(tilt) > 0.3
max_steps: 800
world:
  kind: equations
  system: reaction_wheel
  time_step: 0.01
  start: {tilt: [-0.04, 0.04]}
  delay: 0.01
  motor: {dead_band: 0.2}
  noise: {sensor: {tilt: 0.001, gyro: 0.005}}
  sensors: {tilt: {bias: 0.008}, gyro: {filter: 0.02}, wheel: {counts: 400, filter: 0.03}}
