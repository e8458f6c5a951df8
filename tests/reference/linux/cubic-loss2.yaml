# CUBIC under 2% random loss.
duration: 30s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 10ms, loss: 0.02, queue: {limit: 100p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: cubic}
