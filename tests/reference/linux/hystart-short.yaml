# HyStart on a short path.
duration: 10s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 8ms, queue: {limit: 150p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: cubic, size: 2MB}
