description: A model car changes lane on a bend, by a late camera that gives no heading.
period: 0.05
observation: {offset: {}, goal: {set_point: [-0.3, 0.3]}}
command: {columns: [steer], range: [-0.35, 0.35]}
track: {offset: {to: goal, within: 0.04}}
terminated: abs(offset) > 1
max_steps: 500
world:
  kind: equations
  system: lane
  time_step: 0.05
  start: {offset: [-0.1, 0.1], heading: [-0.05, 0.05], curve: [-0.1, 0.1]}
  motor: {dead_band: 0.005, lag: 0.1}
  noise: {command: 0.005, sensor: 0.002}
  sensors: {offset: {resolution: 0.004, delay: 0.1}}
