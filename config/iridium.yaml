# A few kilobytes a day through a store-and-forward modem. Other software drops images into a
# folder, and the modem's program carries each file in spool/down as one message.
state_dir: /var/lib/postcard

cameras:
  - name: navcam
    driver: folder
    options: {path: /var/lib/postcard/incoming}

link:
  key: keys
  spool: /var/lib/postcard/spool
  packet_size: 340
  uplink_packet_size: 270
  daily_cap: 10kB
  period: {every: 1d, volume: 10kB}
