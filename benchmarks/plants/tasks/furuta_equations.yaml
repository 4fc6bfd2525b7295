extends: furuta
description: The built-in task as equations, which are far quicker for many episodes.
world: {kind: equations, system: furuta, time_step: 0.005}
