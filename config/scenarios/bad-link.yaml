# A slow rover at Mars's distance: a fifth of the packets are lost each way, and one pass entirely.
step: 20s
drive: {seed: 3, length_m: 120, speed_m_per_s: 0.015}
link:
  rate: 2400bit/s
  packet_size: 340
  round_trip: 40min
  period: {every: 1h, duration: 2min}
channel: {seed: 1, loss: 0.2, corruption: 0.02, reordering: 0.1, delay_s: 1200}
faults:
  - {kind: outage, at: 115min, for: 10min}
expect:
  no_loss: true
  budget_kept: true
  pictures: 4
