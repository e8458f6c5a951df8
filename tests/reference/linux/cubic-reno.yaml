# CUBIC against NewReno.
duration: 40s
defaults:
  link: {queue: {limit: 100000p}}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 2
  bottleneck: {rate: 20Mbps, delay: 20ms, queue: {limit: 70p}}
traffic:
  - {kind: tcp, from: h0, to: h2, cc: cubic}
  - {kind: tcp, from: h1, to: h3, cc: newreno, start: 500ms}
