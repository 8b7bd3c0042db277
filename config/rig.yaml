# A bench with a real rover computer: postcard bench config/scenarios --rig config/rig.yaml
# Each section swaps one part for hardware. docs/bench.md has every key.
rover:
  shell: [ssh, -o, BatchMode=yes, -o, ConnectTimeout=5, pilot@192.0.2.2]
  python: /opt/postcard/bin/python
  address: 192.0.2.2
  bench_address: 192.0.2.1

# power:
#   cut: [./relay, open]
#   restore: [./relay, close]

# camera: {name: navcam, driver: v4l2, options: {device: /dev/video0}, trigger: 2m}

# serial: {device: /dev/ttyUSB0, ground_device: /dev/ttyUSB1, baud: 57600}
