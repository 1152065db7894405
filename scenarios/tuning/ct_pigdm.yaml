geometry: ct-low-dose
target: in-distribution
method: pigdm
samples: 2
sweep:
  cases: 4
  spread: [0.85, 1.15]
  parameters:
    method.prior_std: [0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6, 1.2]
