geometry: ct-low-dose
target: in-distribution
method: projection
samples: 2
sweep:
  cases: 4
  spread: [0.85, 1.15]
  parameters:
    method.weight: [0.02, 0.04, 0.08, 0.16]
    method.damping: [0.01, 0.03]
