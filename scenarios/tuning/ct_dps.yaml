geometry: ct-low-dose
target: in-distribution
method: dps
samples: 2
sweep:
  cases: 4
  spread: [0.85, 1.15]
  parameters:
    method.rho: [0.3, 0.6, 1.2, 1.8, 2.5, 3.5, 5, 8]
