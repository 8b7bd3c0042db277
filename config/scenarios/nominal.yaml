# A clean drive at twenty times real time. The rover must keep up with its camera.
pace: 20
drive: {seed: 1, length_m: 200}
link:
  lead: 10s
  period: {every: 80s, volume: 60kB}
expect:
  no_loss: true
  budget_kept: true
  pictures: 6
  latency: 2s
  content_error: 0.15
