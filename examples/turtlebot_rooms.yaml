# A TurtleBot fetches the key and opens the lock, on a pose in the `map` frame, which does not drift.
# The pose must come steadily, also at rest: here from a filter that fuses AMCL with odometry.
# Cell centres lie at whole multiples of `cell` in that frame; north is +y.
extends: four_rooms
name: turtlebot

observation:
  x: {topic: /odometry/map, type: nav_msgs/msg/Odometry, field: pose.pose.position.x}
  y: {topic: /odometry/map, type: nav_msgs/msg/Odometry, field: pose.pose.position.y}
  key_x: 1.0   # metres
  key_y: 2.0
  lock_x: 5.5
  lock_y: 2.5
signals:
  yaw: {topic: /odometry/map, type: nav_msgs/msg/Odometry, field: pose.pose.orientation, yaw: true}
  bumper: null   # without one, a drive that stalls counts as a bump
max_age: 0.2     # for a pose at about 30 Hz over a wireless network

command:
  topic: /cmd_vel
  type: geometry_msgs/msg/TwistStamped   # Twist, if `ros2 topic info /cmd_vel` says so
behaviour: {cell: 0.5, speed: 0.2, turn_rate: 1.5, gain: 3}

limits: {x: [0, 7.5], y: [0, 7.5]}   # the outer walls
# No `ready`: a person puts the robot on a cell, and presses Enter.
