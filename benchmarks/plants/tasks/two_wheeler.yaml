description: A tall two-wheeler follows a speed, with a biased IMU and a filtered wheel rate.
period: 0.02
signals: {wheel: {field: velocity}}
observation: {pitch: {}, gyro: {}, speed: 0.06 * wheel, goal: {set_point: [-0.4, 0.4]}}
command: {columns: [volts], range: [-12, 12]}
track: {speed: {to: goal, within: 0.05}}
terminated: abs(pitch) > 0.45
max_steps: 1000
world:
  kind: equations
  system: two_wheeler
  time_step: 0.01
  start: {pitch: [-0.05, 0.05]}
  delay: 0.02
  motor: {dead_band: 0.3}
  noise: {sensor: {pitch: 0.002, gyro: 0.01}}
  sensors:
    pitch: {bias: 0.015}
    gyro: {bias: [0.005, 0.015]}
    wheel: {counts: 1440, filter: 0.02}
