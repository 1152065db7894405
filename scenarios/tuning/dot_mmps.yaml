geometry: limited
target: {kind: in-distribution, physics: linear}
method: mmps
samples: 2
sweep:
  cases: 64
  spread: [0.85, 1.15]
  parameters:
    method.floor: [0.003, 0.03, 0.1, 0.3]
    method.iterations: [1, 3]
