name: balancer
description: A two-wheeler in PyBullet follows cmd_vel, by an IMU, encoders and motors driven in volts.
period: 0.02

signals:
  left: {topic: joint_states, joint: left_wheel, field: velocity}
  right: {topic: joint_states, joint: right_wheel, field: velocity}
observation:
  pitch: {topic: imu, type: sensor_msgs/msg/Imu, field: orientation, pitch: true}
  gyro: {topic: imu, type: sensor_msgs/msg/Imu, field: angular_velocity.y}
  speed: 0.025 * (left + right)   # the wheels' radius is 0.05 m
  turn: {topic: imu, type: sensor_msgs/msg/Imu, field: angular_velocity.z}
  speed_ref: {topic: cmd_vel, type: geometry_msgs/msg/Twist, field: linear.x, set_point: [-0.5, 0.5]}
  turn_ref: {topic: cmd_vel, type: geometry_msgs/msg/Twist, field: angular.z, set_point: [-1.5, 1.5]}

command:
  topic: volts/commands
  type: std_msgs/msg/Float64MultiArray
  columns: [left_volts, right_volts]
  range: [[-12, 12], [-12, 12]]
  stop: [0, 0]

track:
  speed: {to: speed_ref, within: 0.05}
  turn: {to: turn_ref, within: 0.1}
terminated: abs(pitch) > 0.45
max_steps: 1000

# On a robot: begin an episode once somebody holds it upright.
ready: abs(pitch) < 0.1 and abs(gyro) < 0.3

world:
  urdf: balancer.urdf
  joints: {left_wheel: volts, right_wheel: volts}
  fixed_base: false
  time_step: 0.002
  start: {pitch: [-0.05, 0.05]}
  delay: 0.02
  motor: {torque_constant: 0.25, resistance: 6, dead_band: 0.4}
  noise: {sensor: {pitch: 0.002, gyro: 0.01, turn: 0.01}}
  sensors:
    pitch: {bias: 0.02}   # the IMU is not mounted level
    gyro: {bias: [0.005, 0.015]}
    left: {counts: 1440, filter: 0.02}
    right: {counts: 1440, filter: 0.02}
  camera: {distance: 0.75, yaw: 35, pitch: -14, height: -0.03}

explore: {episodes: 50}   # about 20 s
