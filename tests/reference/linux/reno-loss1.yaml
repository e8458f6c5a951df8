# NewReno under 1% random loss.
duration: 30s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 15ms, loss: 0.01, queue: {limit: 100p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: newreno}
