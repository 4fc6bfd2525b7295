description: Two hanging links stand up, with a motor at the shoulder alone.
period: 0.05
observation: {shoulder: {wrap: true}, elbow: {wrap: true}, shoulder_rate: {}, elbow_rate: {}}
command: {columns: [torque], range: [-3.5, 3.5]}
track: {shoulder: {to: pi, within: 0.1745}, elbow: {within: 0.1745}}
max_steps: 80
world:
  kind: equations
  system: pendubot
  time_step: 0.005
  start: {shoulder: [-0.0173, 0.0173], elbow: [-0.0173, 0.0173]}
  noise: {sensor: 0.01}
explore: {episodes: 1, hold: [0.05, 0.3]}
