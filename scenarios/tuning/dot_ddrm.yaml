geometry: limited
target: {kind: in-distribution, physics: linear}
method: ddrm
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.eta: [0.3, 0.6, 0.85, 1]
    method.eta_b: [0.5, 1]
