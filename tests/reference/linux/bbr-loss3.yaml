# BBR under 3% random loss.
duration: 25s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 25ms, loss: 0.03, queue: {limit: 200p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: bbr}
