description: A crane sets its hook over a place without swing, from two encoders.
period: 0.05
signals: {trolley: {}}
observation: {hook: trolley + 0.8 * sin(swing), swing: {}, goal: {set_point: [-0.6, 0.6]}}
command: {columns: [force], range: [-10, 10]}
track: {hook: {to: goal, within: 0.03}, swing: {within: 0.03}}
terminated: abs(trolley) > 1.5 or abs(swing) > 0.8
max_steps: 600
world:
  kind: equations
  system: crane
  time_step: 0.025
  start: {trolley: [-0.3, 0.3], swing: [-0.05, 0.05]}
  delay: 0.05
  motor: {dead_band: 0.2, lag: 0.06}
  noise: {command: 0.1}
  sensors: {trolley: {resolution: 0.0005}, swing: {counts: 4096}}
