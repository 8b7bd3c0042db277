# A field rover with one camera and an IP radio. docs/configuration.md has every key.
# Relative paths start from this file's folder.
state_dir: /var/lib/postcard

# model: site.model           # from `postcard train`; the default serves any imagery

cameras:
  - name: navcam
    driver: v4l2
    options: {device: /dev/video0}
    trigger: 2m               # needs odometry on the bus; 5s would trigger by time
    # mask: navcam-mask.png   # black where the rover is in view

perception:
  workers: 1
  view: {roi: [0, 0.5, 1, 1], max_side_px: 640}

store:
  quota: 4GB
  free_floor: 200MB

link:
  key: keys                   # from `postcard keys`; without it no command is accepted
  udp:                        # give the two radios' addresses to leave this machine
    rover: 127.0.0.1:10025
    ground: 127.0.0.1:10015
  rate: 64kbit/s
  period: {every: 30min, duration: 1min}

resources:
  cores: 2
  nice: 5                     # driving comes first
