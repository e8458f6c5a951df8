# CUBIC with a fourteenth of a BDP.
duration: 30s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 40Mbps, delay: 25ms, queue: {limit: 12p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: cubic}
