# Thousands of short flows on a leaf-spine. The benchmark varies their number, and hands them to ns-3 as a trace.
name: short-flows
defaults:
  link: {rate: 25Gbps, delay: 2us, overhead: 2B, queue: {limit: 1000p, ecn_threshold: 40p}}
  tcp: {cc: dctcp, min_rto: 5ms}
topology: {generator: leaf-spine, leaves: 8, spines: 8, hosts_per_leaf: 16}
traffic:
  - {name: all, kind: flows, sizes: short-flows.cdf, count: 10000, stop: 3ms}
