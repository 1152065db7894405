geometry: limited
target: {kind: in-distribution, physics: linear}
method: pigdm
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.prior_std: [0.03, 0.06, 0.12, 0.25, 0.5, 1, 2, 4]
