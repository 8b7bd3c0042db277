# The simulated rover on this machine, with a pass every half minute.
#   postcard keys out/keys
#   postcard run config/simulator.yaml
#   postcard ground out/station --link config/simulator.yaml
state_dir: ../out/rover

cameras:
  - name: navcam
    driver: sim
    options: {length_m: 1000, seed: 1, pace: 4}

link:
  key: ../out/keys
  lead: 5s
  period: {every: 30s, volume: 60kB}
