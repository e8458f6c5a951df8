# NewReno's slow start overruns a queue.
duration: 10s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 20ms, queue: {limit: 60p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: newreno, size: 3MB}
