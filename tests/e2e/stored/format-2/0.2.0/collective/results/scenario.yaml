version: 2
name: collective
seed: 1
defaults:
  link:
    rate: 100Gbps
    delay: 1us
    overhead: 0B
    loss: 0
    weight: 1
    queue:
      kind: droptail
      limit: auto
  switch:
    buffer: 4MB
    pfc: true
    ecn: auto
    alpha: 0.125
    trim: false
    scheduler: strict
  protocol: rdma
  tcp:
    cc: cubic
    mss: 1460B
    initial_cwnd: 10
    min_rto: 200ms
    sack: true
    delayed_ack: false
    handshake: true
    window: 0B
    max_timeouts: 15
    cubic:
      c: 0.4
      beta: 0.7
      fast_convergence: true
      ecn: false
  rdma:
    cc: dcqcn
    mtu: 1KB
    window: 0B
    timeout: auto
    max_timeouts: 15
    dcqcn:
      g: 0.00390625
      cnp_interval: 50us
      alpha_timer: 0s
      rate_timer: 0s
      byte_counter: 10MB
      fast_recovery_steps: 5
      rate_ai: 0bps
      rate_hai: 0bps
      min_rate: 0bps
topology:
  generator: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 2
routing:
  multipath: ecmp
  metric: hops
  convergence: 0s
traffic:
  - {name: ring, kind: allreduce, size: 40MB, repeat: 3, gap: 100us, start: 0s, hosts: all, algorithm: ring, channels: auto, chunk: auto, rows: true}
  - {name: background, kind: flows, sizes: inputs/sizes.cdf, count: 12, stop: 10ms, start: 0s, hosts: all}
record:
  interval: 1ms
  links:
    - [leaf0, spine0]
  flows: [0, 30]
