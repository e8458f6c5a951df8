# HyStart on a long path.
duration: 10s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 40Mbps, delay: 40ms, queue: {limit: 600p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: cubic, size: 8MB}
