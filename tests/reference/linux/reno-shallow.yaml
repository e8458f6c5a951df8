# NewReno with a seventh of a BDP.
duration: 30s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 30Mbps, delay: 20ms, queue: {limit: 15p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: newreno}
