geometry: limited
target: {kind: in-distribution, physics: linear}
method: dps
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.rho: [0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.5, 1]
