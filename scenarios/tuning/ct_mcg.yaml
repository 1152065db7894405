geometry: ct-low-dose
target: in-distribution
method: mcg
samples: 2
sweep:
  cases: 4
  spread: [0.85, 1.15]
  parameters:
    method.rho: [30, 60]
    method.weight: [0.003, 0.02]
    method.damping: [0.1, 0.3]
