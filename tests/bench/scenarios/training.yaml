# A model of 13 billion parameters on 128 GPUs.
name: training
defaults: {protocol: rdma, rdma: {mtu: 4000B}, switch: {buffer: 64MB, pfc: true}}
topology: {generator: rail, servers: 16, gpus_per_server: 8, servers_per_leaf: 4, spines: 8,
           host_link: {rate: 400Gbps}, fabric_link: {rate: 400Gbps}, scale_up_link: {rate: 3600Gbps}}
traffic:
  - name: gpt
    kind: training
    model: {layers: 40, hidden: 5120, sequence: 2048, vocabulary: 51200}
    parallel: {tensor: 8, pipeline: 2, data: 8}
    micro_batch: 1
    global_batch: 64
    flops: 4e14
    iterations: 2
