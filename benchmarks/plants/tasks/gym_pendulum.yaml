description: Gymnasium's Pendulum-v1, with its reward as its documentation gives it.
period: 0.05
observation: [cosine, sine, rate]
command: {columns: [torque], range: [-2, 2]}
reward: -(atan2(prev.sine, prev.cosine) ** 2 + 0.1 * prev.rate ** 2 + 0.001 * torque ** 2)
success: cosine > 0.98
max_steps: 200
world: {kind: gym, id: Pendulum-v1}
explore: {episodes: 1}
