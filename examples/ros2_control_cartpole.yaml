# A cart-pole under ros2_control: joint_state_broadcaster, and a forward_command_controller
# named effort_controller on the cart's joint. Put in your own joints, forces and rail.
name: my_cartpole
period: 0.05   # seconds between decisions

observation:   # the angle is zero upright
  angle: {topic: /joint_states, joint: pole_hinge, field: position, wrap: true}
  rate: {topic: /joint_states, joint: pole_hinge, field: velocity}
  x: {topic: /joint_states, joint: cart_slider, field: position}
  speed: {topic: /joint_states, joint: cart_slider, field: velocity}

command:
  topic: /effort_controller/commands
  type: std_msgs/msg/Float64MultiArray
  fields: ["data[0]"]
  stop: [0]   # no force: the cart coasts, so leave it rail to do that on
actions: {left: [-50], none: [0], right: [50]}   # newtons, for a cart of 8 kg

# A failure ends the episode, and is learned from.
terminated: abs(angle) > 0.6 or abs(x) > 2.4
reward: -1 if terminated else 0
max_steps: 3000

# Passing a limit disarms the bridge, also between episodes. The pole falls after each, so it has none.
limits: {x: [-4, 4], speed: [-8, 8]}
# An episode begins once this has held for `ready_for` seconds. Without it, a person presses Enter.
ready: abs(angle) < 0.1 and abs(rate) < 0.3 and abs(x) < 0.5 and abs(speed) < 0.3
ready_for: 1.0

explore: {episodes: 50}

# Only the stand-in and `eval` need a world.
world:
  urdf: cartpole.urdf
  joints: {cart_slider: effort}
  start: {angle: [-0.05, 0.05], rate: [-0.05, 0.05], x: [-0.05, 0.05], speed: [-0.05, 0.05]}
