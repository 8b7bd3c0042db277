# Twice round a 1 km loop on slipping wheels. Skyline fixes must hold the position, so that the
# second lap's pictures show other ground than the first's.
step: 4s
drive:
  seed: 5
  terrain: mountains
  route: loop
  length_m: 2000
  laps: 2
  spacing_m: 4
  slip: 0.05
  panorama_every_m: 100
link:
  period: {every: 530s, volume: 100kB}
faults:
  - {kind: slip, at: 1300s, for: 20s, share: 0.5}
expect:
  no_loss: true
  budget_kept: true
  position_error: 30m
  separation: 6m
