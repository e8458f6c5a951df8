# Two training jobs share a fabric. Each keeps its connections, so where ECMP hashes two onto one link, that lasts.
# Try: fmsim sweep two-jobs.yaml --vary variant --seeds 1..8
name: two-jobs
defaults: {protocol: rdma, rdma: {mtu: 4000B}, switch: {buffer: 64MB, pfc: true}}
topology: {generator: rail, servers: 4, gpus_per_server: 4, servers_per_leaf: 2, spines: 8,
           host_link: {rate: 200Gbps}, fabric_link: {rate: 200Gbps}}
traffic:
  - &job
    name: first
    kind: training
    servers: [0, 2]
    model: {layers: 8, hidden: 1024, sequence: 1024, vocabulary: 8000}
    parallel: {tensor: 4, data: 2}
    global_batch: 2
    flops: 4e14
    iterations: 2
    channels: 1
  - {<<: *job, name: second, servers: [1, 3]}
variants:
  ecmp: {}
  # Each job under leaves of its own, so that nothing crosses a spine.
  apart: {traffic.first.servers: [0, 1], traffic.second.servers: [2, 3]}
