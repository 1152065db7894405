geometry: limited
target: {kind: in-distribution, physics: linear}
method: projection
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.weight: [0.03, 0.1, 0.3, 1]
    method.damping: [0.02, 0.1]
