name: balancer
description: A two-wheeler in PyBullet follows cmd_vel, by an IMU, encoders and motors driven in volts.
period: 0.02
signals:
  left: {topic: joint_states, joint: left_wheel, field: velocity}
  right: {topic: joint_states, joint: right_wheel, field: velocity}
observation:
  pitch: {topic: imu, type: sensor_msgs/msg/Imu, field: orientation, pitch: true}
  gyro: {topic: imu, type: sensor_msgs/msg/Imu, field: angular_velocity.y}
  speed: {expr: 0.025 * (left + right)}
  turn: {topic: imu, type: sensor_msgs/msg/Imu, field: angular_velocity.z}
  speed_ref:
    topic: cmd_vel
    type: geometry_msgs/msg/Twist
    field: linear.x
    set_point: [-0.5, 0.5]
  turn_ref:
    topic: cmd_vel
    type: geometry_msgs/msg/Twist
    field: angular.z
    set_point: [-1.5, 1.5]
command:
  topic: volts/commands
  type: std_msgs/msg/Float64MultiArray
  columns: [left_volts, right_volts]
  stop: [0.0, 0.0]
  range:
  - [-12.0, 12.0]
  - [-12.0, 12.0]
track:
  speed: {to: speed_ref, within: 0.05}
  turn: {to: turn_ref, within: 0.1}
terminated: abs(pitch) > 0.45
max_steps: 1000
ready: abs(pitch) < 0.1 and abs(gyro) < 0.3
