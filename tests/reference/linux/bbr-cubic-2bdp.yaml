# BBR against CUBIC with two BDPs.
duration: 40s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 30Mbps, delay: 10ms, queue: {limit: 100p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: cubic}
  - {kind: tcp, from: h1, to: h3, cc: bbr, start: 1s}
