# Cases from the prior, with linear data, against the exact posterior.
geometry: limited
target: {kind: in-distribution, cases: 200, physics: linear}
method: [exact, ucos, {name: regularized-ucos, alpha: 0.5}, gaussian]
samples: 20
