# Flows of two packets that arrive at random. The benchmark varies their count, and the stop with it.
name: short-flows
defaults:
  link: {rate: 100Gbps, delay: 1us}
topology: {generator: fat-tree, k: 8}
traffic:
  - {name: short, kind: flows, sizes: 2KB, count: 20e6, stop: 2s}
