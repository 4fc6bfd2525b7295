extends: pole.yaml
signals: {target: 0.01}
observation:
  error: 2 * (angle - target) if not rate > 9 else -1e3
  gain: {difference: angle}
  pushed: {previous_action: true}
mirror: null
