name: furuta
description: A hanging rotary pendulum in PyBullet, with two encoders and a motor driven in volts.
period: 0.02
signals:
  arm_rate: {difference: arm}
  pendulum_rate: {difference: pendulum}
observation:
  arm: {topic: joint_states, joint: arm, field: position}
  pendulum: {topic: joint_states, joint: pendulum, field: position, wrap: true}
command:
  topic: volts/commands
  type: std_msgs/msg/Float64MultiArray
  columns: [volts]
  stop: [0.0]
  range:
  - [-5.0, 5.0]
track:
  arm: {to: '0', within: 0.2}
  pendulum: {to: pi, within: 0.1745}
terminated: abs(arm) > 1.5
max_steps: 250
limits:
  arm: [-2.5, 2.5]
home: ['-4 * arm - arm_rate + (2 if cos(pendulum) < -0.99 else 0) + clip(6 * sin(pendulum) + 0.08 * pendulum_rate * cos(pendulum),
    -3.3, 3.3)']
ready: abs(arm) < 0.25 and abs(pendulum) < 0.1
