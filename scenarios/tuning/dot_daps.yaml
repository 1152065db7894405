geometry: limited
target: {kind: in-distribution, physics: linear}
method: daps
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.prior_std: [0.02, 0.04, 0.06, 0.1, 0.15, 0.25, 0.5, 1]
