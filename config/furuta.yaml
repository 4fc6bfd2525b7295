name: furuta
description: A hanging rotary pendulum in PyBullet, with two encoders and a motor driven in volts.
period: 0.02

observation:
  arm: {topic: joint_states, joint: arm, field: position}
  pendulum: {topic: joint_states, joint: pendulum, field: position, wrap: true}   # 0 hangs
signals:   # for `home` alone
  arm_rate: {difference: arm}
  pendulum_rate: {difference: pendulum}

command:
  topic: volts/commands
  type: std_msgs/msg/Float64MultiArray
  columns: [volts]
  range: [-5, 5]
  stop: [0]   # the arm coasts

track:
  arm: {to: 0, within: 0.2}
  pendulum: {to: pi, within: 0.1745}   # 10 degrees
terminated: abs(arm) > 1.5
max_steps: 250

# The arm's stops are at +-2.8 rad.
limits: {arm: [-2.5, 2.5]}
# Held for `ready_for`, which is most of one swing, this means at rest.
ready: abs(arm) < 0.25 and abs(pendulum) < 0.1
# Centre the arm, knock a standing pendulum over, and take the energy out of its swing.
home: >-
  -4 * arm - arm_rate + (2 if cos(pendulum) < -0.99 else 0)
  + clip(6 * sin(pendulum) + 0.08 * pendulum_rate * cos(pendulum), -3.3, 3.3)

world:
  urdf: furuta.urdf
  joints: {arm: volts}
  time_step: 0.0005
  start: {arm: [-0.1, 0.1], pendulum: [-0.05, 0.05]}
  delay: 0.01
  motor: {torque_constant: 0.042, resistance: 8.4, dead_band: 0.2}
  sensors: {arm: {counts: 2048}, pendulum: {counts: 2048}}
  camera: {distance: 0.52, yaw: 70, pitch: -14, height: 0.15}

explore: {kind: gentle, episodes: 1, rounds: 6, hold: [0.04, 0.2]}
