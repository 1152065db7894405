geometry: limited
target: {kind: in-distribution, physics: linear}
method: resample
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.gamma: [15, 40]
    method.rho: [0.2, 0.24, 0.28, 0.33]
