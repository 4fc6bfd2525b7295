description: A flywheel's speed, through a belt that rings, from a filtered encoder.
period: 0.005
observation: {speed: {field: velocity}, goal: {set_point: [-30, 30]}}
command: {columns: [amperes], range: [-3, 3]}
track: {speed: {to: goal, within: 1.5}}
terminated: abs(speed) > 150
max_steps: 1000
world:
  kind: equations
  system: belt_drive
  time_step: 0.0025
  start: {load: [-0.01, 0.01]}
  delay: 0.005
  motor: {dead_band: 0.05}
  noise: {command: 0.02}
  sensors: {speed: {counts: 2048, filter: 0.01}}
