extends: office
name: office_errand
description: In the office, the robot fetches a key and carries it to a lock.

observation:
  goal_x: null
  goal_y: null
  has_key: at_key_for > 0
  key_x: &place
    {topic: key, type: geometry_msgs/msg/PointStamped, field: point.x,
     set_point: [-1000, 1000], default: 1000}
  key_y: {<<: *place, field: point.y}
  lock_x: {<<: *place, topic: lock}
  lock_y: {<<: *place, topic: lock, field: point.y}
signals:
  at_key: hypot(key_x - x, key_y - y) < 0.2
  at_key_for: {integral: at_key}

terminated: has_key and hypot(lock_x - x, lock_y - y) < 0.2
reward: 10 * (has_key - prev.has_key) + 40 * terminated
ready: null

learner: {goal: null}   # what to do, and in which order, is found in the rewards
