# Each process is killed at work, and the power fails in the middle of a pass.
drive: {seed: 4, length_m: 160}
link:
  lead: 10s
  rate: 24kbit/s
  period: {every: 60s, duration: 20s}
faults:
  - {kind: kill, process: catalogue, at: 20s}
  - {kind: kill, process: perception-0, at: 36s}
  - {kind: kill, process: scheduler, at: 50s}
  - {kind: kill, process: radio, at: 66s}
  - {kind: power, at: 128s, for: 6s}
expect:
  no_loss: true
  budget_kept: true
  pictures: 6
  recovery: 30s
