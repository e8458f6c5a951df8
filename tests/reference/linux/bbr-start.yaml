# BBR's first 3 MB.
duration: 10s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 50Mbps, delay: 30ms, queue: {limit: 600p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: bbr, size: 3MB}
