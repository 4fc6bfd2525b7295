extends: cartpole_swing
description: The built-in task as equations, which are far quicker for many episodes.
world: {kind: equations, system: cartpole_swing, time_step: 0.0125}
