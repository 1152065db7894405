# Data from the full physics, against the chains with and without their correction for it.
geometry: limited
target: {kind: in-distribution, cases: 50}
method:
  - {name: exact, label: corrected-always, max_scans: 8192}
  - {name: exact, label: corrected-if-needed, correction: needed, max_scans: 8192}
  - {name: exact, label: uncorrected, trained_on: linear, max_scans: 8192}
  - ucos
samples: 20
