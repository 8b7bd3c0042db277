# The camera goes away, freezes, goes dark and sends broken files. None of that may reach the ground.
drive: {seed: 2, length_m: 240, shadows: true}
link:
  lead: 10s
  period: {every: 90s, volume: 60kB}
faults:
  - {kind: dropout, at: 20s, for: 20s}
  - {kind: frozen, at: 60s, for: 30s}
  - {kind: dark, at: 110s, for: 30s}
  - {kind: corrupt, at: 180s, for: 10s}
expect:
  no_loss: true
  budget_kept: true
  no_bad_pictures: true
  pictures: 6
