# One of 32 GPUs computes half as long again. Its stage holds up the pipeline, and its gradients all the others.
name: straggler
defaults: {protocol: rdma, rdma: {mtu: 4000B}, switch: {buffer: 64MB, pfc: true}}
topology: {generator: rail, servers: 8, gpus_per_server: 4, servers_per_leaf: 4, spines: 4,
           host_link: {rate: 200Gbps}, fabric_link: {rate: 200Gbps}}
traffic:
  - name: gpt
    kind: training
    model: {layers: 8, hidden: 1024, sequence: 1024, vocabulary: 8000}
    parallel: {tensor: 4, pipeline: 4, data: 2}
    global_batch: 16
    flops: 1e14
    iterations: 2
    slow: {hosts: h8, factor: 1.5}
variants:
  slow: {}
  healthy: {traffic.gpt.slow.factor: 1}
