# Flows arrive at random between the 64 hosts of a leaf-spine fabric, at 40% of the hosts' capacity.
# Try --set traffic.web.load=0.7, and compare the slowdowns.
name: leaf-spine
defaults:
  link: {rate: 25Gbps, delay: 2us, queue: {limit: 500p, ecn_threshold: 65p}}
  tcp: {preset: linux, cc: dctcp, min_rto: 5ms}
topology:
  generator: leaf-spine
  leaves: 4
  spines: 4
  hosts_per_leaf: 16
  fabric_link: {rate: 100Gbps}
traffic:
  - {name: web, kind: flows, sizes: short-and-long.cdf, load: 0.4, stop: 10ms}
