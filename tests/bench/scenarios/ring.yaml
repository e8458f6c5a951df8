name: ring
defaults: {protocol: rdma, rdma: {mtu: 4000B}, link: {rate: 400Gbps}, switch: {buffer: 64MB, pfc: true}}
topology: {generator: leaf-spine, leaves: 32, spines: 32, hosts_per_leaf: 32}
traffic:
  - {name: ring, kind: allreduce, size: 32MB, rows: false}
