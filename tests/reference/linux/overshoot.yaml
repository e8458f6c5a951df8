# CUBIC's slow start overruns a queue.
duration: 10s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 30ms, queue: {limit: 30p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: cubic, size: 3MB}
