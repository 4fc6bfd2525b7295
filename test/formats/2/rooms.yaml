name: four_rooms_grid
description: The key and the lock in four rooms, on a grid without physics.
period: 0.05
signals:
  yaw: {topic: odom, type: nav_msgs/msg/Odometry, field: pose.pose.orientation, yaw: true}
  bumper: {topic: bumper, type: std_msgs/msg/Bool, field: data}
observation:
  x: {topic: odom, type: nav_msgs/msg/Odometry, field: pose.pose.position.x}
  y: {topic: odom, type: nav_msgs/msg/Odometry, field: pose.pose.position.y}
  has_key: {}
  key_x: {topic: key, type: geometry_msgs/msg/PointStamped, field: point.x}
  key_y: {topic: key, type: geometry_msgs/msg/PointStamped, field: point.y}
  lock_x: {topic: lock, type: geometry_msgs/msg/PointStamped, field: point.x}
  lock_y: {topic: lock, type: geometry_msgs/msg/PointStamped, field: point.y}
command:
  type: geometry_msgs/msg/Twist
  fields: [linear.x, angular.z]
  stop: [0.0, 0.0]
actions:
  north: [0.0, 1.0]
  south: [0.0, -1.0]
  east: [1.0, 0.0]
  west: [-1.0, 0.0]
terminated: opened
reward: 10 * (has_key - prev.has_key) + 40 * opened - 2 * bumped
success: opened
max_steps: 200
behaviour: {kind: compass, cell: 0.5, jump: true}
learner: {algorithm: dpc-hrl}
animation_speed: 0.25
