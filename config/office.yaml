name: office
description: A wheeled robot with a lidar learns a building, and drives to any goal in it.
period: 0.2   # a TurtleBot3 scans five times a second

observation:
  x: {tf: [map, base_link], field: x}
  y: {tf: [map, base_link], field: y}
  yaw: {tf: [map, base_link], field: yaw, wrap: true}
  # Until a goal is published it lies far outside the building, and the robot stands still.
  goal_x: &goal
    {topic: goal_pose, type: geometry_msgs/msg/PoseStamped, field: pose.position.x,
     set_point: [-1000, 1000], default: 1000}
  goal_y: {<<: *goal, field: pose.position.y}
  scan: {topic: scan, sector: [-3.14159265, 3.14159265], split: 120}
max_age: 0.6

command:
  topic: cmd_vel
  type: geometry_msgs/msg/Twist
  fields: [linear.x, angular.z]
  range: [[-0.22, 0.22], [-2.84, 2.84]]   # a TurtleBot3 Burger's
  slew: [1.0, 3.2]
  stop: [0, 0]

terminated: hypot(goal_x - x, goal_y - y) < 0.2
reward: terminated
success: terminated
max_steps: 9000
ready: hypot(goal_x - x, goal_y - y) > 0.3   # on a robot, the next goal begins the next episode

world:
  kind: office
  map: office_floor.yaml
  time_step: 0.025
  solver_iterations: 20
  camera: {distance: 6, pitch: -70}

# One drive sees it all. Its goal lies in the open, where it is in nobody's way.
explore: {kind: frontier, episodes: 1, max_steps: 200000, start: {clearance: 0.8}}
learner: {algorithm: dpc-hrl, goal: [goal_x, goal_y], radius: 0.15}
pictures: [subgoals, route, decision_graph]
animation_speed: 10
