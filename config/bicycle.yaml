name: bicycle
description: A rigid-body bicycle in PyBullet, to balance and to ride to a goal 1 km away.
period: 0.01

signals:
  # Set points: `--set signals.goal_x=-300` sends the same policy somewhere else.
  goal_x: 1000
  goal_y: 0
  goal_radius: 10
  # What a real bicycle would sense.
  x: {topic: odom, field: pose.pose.position.x}
  y: {topic: odom, field: pose.pose.position.y}
  qx: {topic: odom, field: pose.pose.orientation.x}
  qy: {topic: odom, field: pose.pose.orientation.y}
  qz: {topic: odom, field: pose.pose.orientation.z}
  qw: {topic: odom, field: pose.pose.orientation.w}
  heading: {topic: odom, field: pose.pose.orientation, yaw: true}
  roll_rate: {topic: odom, field: twist.twist.angular.x}
  rider: {topic: joint_states, joint: rider_slider, field: position}
  rider_rate: {topic: joint_states, joint: rider_slider, field: velocity}
  roll: asin(2 * (qw * qx + qy * qz))
  distance: hypot(goal_x - x, goal_y - y)

# Left is positive throughout.
observation:
  # Of the whole centre of mass: a rider who moves left pushes the frame to the right.
  # 0.696 is the rider's mass over the sum of mass times height.
  lean: 0.696 * rider - roll
  lean_rate: 0.696 * rider_rate - roll_rate
  steer: {topic: joint_states, joint: steering, field: position}
  steer_rate: {topic: joint_states, joint: steering, field: velocity}
  # The heading, off the goal's bearing. Unclipped, its sine would be as small with the goal
  # straight behind as with it straight ahead, and the bicycle would ride on.
  psi: clip(wrap(heading - atan2(goal_y - y, goal_x - x)), -2.7, 2.7)

command:
  topic: rider_controller/commands
  type: std_msgs/msg/Float64MultiArray
  fields: ["data[0]", "data[1]"]
  columns: [torque, shift]
  stop: [0, 0]
actions:   # N m on the handlebar, and metres that the rider moves sideways
  none: [0, 0]
  steer_left: [2, 0]
  steer_right: [-2, 0]
  shift_left: [0, 0.02]
  shift_right: [0, -0.02]

terminated: max(abs(lean), abs(roll)) > pi / 15 or distance < goal_radius
success: distance < goal_radius
# Less lean, and metres gained toward the goal.
reward: (15 / pi) ** 2 * (prev.lean ** 2 - lean ** 2) + 1.3 * (prev.distance - distance)
max_steps: 72000   # 2 km
mirror:
  negate: [lean, lean_rate, steer, steer_rate, psi]
  swap: [[steer_left, steer_right], [shift_left, shift_right]]

world:
  kind: bicycle
  gravity: 9.82
  time_step: 0.01
  solver_iterations: 20
  start: {heading: 1.5707963267948966}
  noise: {command: [0, 0.02]}
  camera: {distance: 3.3, yaw: -50, pitch: -9, height: 0.05}

explore:
  episodes: 1000
  max_steps: 20
  start:
    heading: [-2.7, 2.7]
    steer: [-0.2, 0.2]
    steer_rate: [-0.5, 0.5]
    lean: [-0.1, 0.1]
    lean_rate: [-0.3, 0.3]

learner:
  algorithm: lspi
  # A turn begins by steering away from it, which only a long horizon rewards; but over a long
  # horizon the first policies, which fall, have no useful value. So the discount rises in stages.
  gamma: [0.9, 0.96, 0.98]
  iterations: 3
  scale: true
  ridge: 0.03
  basis:
    - {kind: polynomial, degree: 2, inputs: [lean, lean_rate, steer, steer_rate]}
    - kind: expressions
      features: [sin(psi), cos(psi), sin(psi) * lean, sin(psi) * lean_rate, sin(psi) * steer, sin(psi) * steer_rate]

pictures: [tracks]
