# Twenty million flows of two packets, which arrive at random.
name: many-flows
defaults:
  link: {rate: 100Gbps, delay: 1us}
topology: {generator: fat-tree, k: 8}
traffic:
  - {name: short, kind: flows, sizes: 2KB, count: 20e6, stop: 2s}
