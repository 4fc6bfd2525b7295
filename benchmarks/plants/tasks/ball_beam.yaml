description: A ball on a beam, seen by a camera that is late and gives no speed.
period: 0.04
observation: {position: {}, goal: {set_point: [-0.2, 0.2]}}
command: {columns: [tilt], range: [-0.2, 0.2]}
track: {position: {to: goal, within: 0.02}}
terminated: abs(position) > 0.5
max_steps: 700
world:
  kind: equations
  system: ball_beam
  time_step: 0.04
  start: {position: [-0.1, 0.1], slope: [-0.01, 0.01]}
  motor: {dead_band: 0.003, lag: 0.08}
  noise: {sensor: 0.0005}
  sensors: {position: {resolution: 0.001, delay: 0.1}}
