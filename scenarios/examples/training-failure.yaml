# A link to a spine fails in the second iteration, during the reduction of gradients. Routes change after 5 ms.
name: training-failure
defaults: {protocol: rdma, rdma: {mtu: 4000B}, switch: {buffer: 64MB, pfc: true}}
topology: {generator: rail, servers: 4, gpus_per_server: 4, servers_per_leaf: 2, spines: 2,
           host_link: {rate: 200Gbps}, fabric_link: {rate: 200Gbps}}
routing: {convergence: 5ms}
traffic:
  - name: gpt
    kind: training
    model: {layers: 8, hidden: 1024, sequence: 1024, vocabulary: 8000}
    parallel: {tensor: 4, data: 4}
    global_batch: 8
    flops: 1e14
    iterations: 3
events:
  - {at: 11ms, link_down: [leaf0, spine0]}
record: {interval: 100us, links: [[leaf0, spine0], [leaf0, spine1]]}
