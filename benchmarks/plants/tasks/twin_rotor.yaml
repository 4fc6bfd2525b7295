description: Two slow rotors point a beam in pitch and yaw, from encoders alone.
period: 0.05
observation:
  pitch: {}
  yaw: {}
  pitch_goal: {set_point: [-0.3, 0.3]}
  yaw_goal: {set_point: [-0.6, 0.6]}
command: {columns: [main, tail], range: [[-10, 10], [-10, 10]]}
track: {pitch: {to: pitch_goal, within: 0.03}, yaw: {to: yaw_goal, within: 0.05}}
terminated: abs(pitch) > 1 or abs(yaw) > 3
max_steps: 700
world:
  kind: equations
  system: twin_rotor
  time_step: 0.025
  start: {pitch: [-0.05, 0.05], yaw: [-0.2, 0.2]}
  delay: 0.025
  motor: {dead_band: 0.2, lag: 0.15}
  noise: {command: 0.1}
  sensors: {pitch: {counts: 2048}, yaw: {counts: 4096}}
