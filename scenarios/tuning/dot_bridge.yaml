geometry: limited
target: {kind: in-distribution, physics: linear}
method: bridge
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.steps: [5, 8, 20, 40, 80, 120, 160, 240]
