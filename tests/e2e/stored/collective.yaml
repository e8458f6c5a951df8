# A ring that is between two of its steps wherever it is stopped, beside flows whose sizes come from a file.
name: collective
defaults:
  link: {rate: 100Gbps, delay: 1us}
  switch: {buffer: 4MB, pfc: true}
  protocol: rdma
topology: {generator: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 2}
traffic:
  - {name: ring, kind: allreduce, size: 40MB, repeat: 3, gap: 100us}
  - {name: background, kind: flows, sizes: sizes.cdf, count: 12, stop: 10ms}
record: {interval: 1ms, links: [[leaf0, spine0]], flows: [0, 30]}
