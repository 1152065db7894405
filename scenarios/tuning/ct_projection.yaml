geometry: ct-low-dose
target: in-distribution
method: projection
samples: 2
sweep:
  cases: 4
  spread: [0.85, 1.15]
  parameters:
    method.weight: [0.1, 0.2, 0.4, 0.8]
    method.damping: [0.002, 0.005]
