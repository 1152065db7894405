geometry: limited
target: {kind: in-distribution, physics: linear}
method: mcg
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.rho: [1, 3, 10, 30]
    method.weight: [0.1, 1]
