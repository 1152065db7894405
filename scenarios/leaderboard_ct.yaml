# Samplers on low-dose CT, with the defaults that tuning/ gave.
geometry: ct-low-dose
target: {kind: in-distribution, cases: 20}
method: [fbp, tv, ucos, dps, pigdm, projection, mcg, daps, langevin]
samples: 4
