# BBR's first 200 KB.
duration: 10s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 10Mbps, delay: 10ms, queue: {limit: 100p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: bbr, size: 200KB}
