# Two BBR flows.
duration: 30s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 15ms, queue: {limit: 200p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: bbr}
  - {kind: tcp, from: h1, to: h3, cc: bbr, start: 1s}
