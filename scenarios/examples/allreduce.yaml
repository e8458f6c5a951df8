# A training job on the 16 hosts of a fat-tree: two rounds of computing and summing gradients, then an exchange.
name: allreduce
defaults:
  link: {rate: 100Gbps, delay: 1us}
  switch: {buffer: 16MB, pfc: true}
  protocol: rdma
topology: {generator: fat-tree, k: 4}
traffic:
  - {name: gradients, kind: allreduce, size: 8MB, gap: 500us, repeat: 2}
  - {name: exchange, kind: alltoall, size: 4MB, after: gradients, gap: 100us}
record: {interval: 50us, links: [[h0, edge0]]}
variants:
  ring: {traffic.gradients.algorithm: ring}
  halving-doubling: {traffic.gradients.algorithm: halving-doubling}
  direct: {traffic.gradients.algorithm: direct}
