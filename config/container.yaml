# The container's default. Other software drops images into /var/lib/postcard/incoming, and a
# modem's program carries packets to and from /var/lib/postcard/spool.
state_dir: /var/lib/postcard/state

cameras:
  - name: navcam
    driver: folder
    options: {path: /var/lib/postcard/incoming}

link:
  spool: /var/lib/postcard/spool
  period: {every: 1h, volume: 200kB}
