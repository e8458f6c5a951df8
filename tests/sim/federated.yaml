# For transfers_program.cc, whose transfers meet this traffic.
defaults:
  link: {rate: 10Gbps, delay: 2us, queue: {limit: 40p}}
  tcp: {min_rto: 1ms}
topology: {generator: fat-tree, k: 4}
traffic:
  - {name: long, kind: tcp, from: h2, to: h7, size: 1MB}
  - {name: web, kind: flows, sizes: 20KB, count: 60, start: 30us, stop: 600us}
