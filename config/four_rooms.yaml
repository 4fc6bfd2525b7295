name: four_rooms
description: A wheeled robot fetches a key and opens a lock, in four rooms in PyBullet.
period: 0.05   # of the compass move's control loop; a move takes as long as it takes

observation:
  x: {topic: odom, type: nav_msgs/msg/Odometry, field: pose.pose.position.x}
  y: {topic: odom, type: nav_msgs/msg/Odometry, field: pose.pose.position.y}
  has_key: {}   # from the behaviour, as are `opened` and `bumped`
  key_x: {topic: key, type: geometry_msgs/msg/PointStamped, field: point.x}
  key_y: {topic: key, type: geometry_msgs/msg/PointStamped, field: point.y}
  lock_x: {topic: lock, type: geometry_msgs/msg/PointStamped, field: point.x}
  lock_y: {topic: lock, type: geometry_msgs/msg/PointStamped, field: point.y}
signals:
  yaw: {topic: odom, type: nav_msgs/msg/Odometry, field: pose.pose.orientation, yaw: true}
  bumper: {topic: bumper, type: std_msgs/msg/Bool, field: data}

command:
  topic: cmd_vel
  type: geometry_msgs/msg/Twist
  fields: [linear.x, angular.z]
  stop: [0, 0]
actions: {north: [0, 1], south: [0, -1], east: [1, 0], west: [-1, 0]}   # cells
behaviour: {kind: compass, cell: 0.5}

terminated: opened
reward: 10 * (has_key - prev.has_key) + 40 * opened - 2 * bumped
success: opened
max_steps: 200

world:
  kind: rooms
  map: four_rooms.txt
  fixed: []   # any of start, key and lock
  time_step: 0.025
  solver_iterations: 20
  camera: {distance: 11, pitch: -70}

explore: {kind: least_visited, episodes: 25}
learner: {algorithm: dpc-hrl}
pictures: [decision_graph, subgoals, route]
animation_speed: 8
