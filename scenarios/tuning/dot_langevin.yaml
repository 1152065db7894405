geometry: limited
target: {kind: in-distribution, physics: linear}
method: langevin
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.rate: [0.08, 0.12, 0.17, 0.23, 0.3, 0.4, 0.5, 0.7]
