geometry: ct-low-dose
target: in-distribution
method: daps
samples: 2
sweep:
  cases: 4
  spread: [0.85, 1.15]
  parameters:
    method.prior_std: [0.005, 0.01, 0.015, 0.02, 0.03, 0.05, 0.1, 0.2]
