geometry: limited
target: {kind: in-distribution, physics: linear}
method: latent-dps
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.rho: [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5]
