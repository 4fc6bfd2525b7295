# The key and the lock on a base that has only `odom` and `cmd_vel`.
# Cell centres lie at whole multiples of `cell` in the odometry's frame; north is +y.
extends: four_rooms
name: four_rooms_robot
observation: {key_x: 1.0, key_y: 2.0, lock_x: 5.5, lock_y: 2.5}   # metres
signals: {bumper: null}   # without one, a drive that stalls counts as a bump
behaviour: {cell: 0.5, speed: 0.2, turn_rate: 1.5, gain: 3}
