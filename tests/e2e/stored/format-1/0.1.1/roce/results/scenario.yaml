version: 1
name: roce
seed: 1
defaults:
  link:
    rate: 25Gbps
    delay: 1us
    overhead: 0B
    loss: 0
    weight: 1
    queue:
      kind: droptail
      limit: 1000p
      ecn_threshold: 0p
  switch:
    buffer: 1MB
    pfc: true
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
    mtu: 1000B
    window: 0B
    timeout: 4ms
    max_timeouts: 15
    dcqcn:
      g: 0.00390625
      cnp_interval: 50us
      alpha_timer: 55us
      rate_timer: 55us
      byte_counter: 10MB
      fast_recovery_steps: 5
      rate_ai: 0bps
      rate_hai: 0bps
      min_rate: 0bps
    hpcc:
      eta: 0.95
      max_stage: 5
      additive_increase: 200B
      base_rtt: 0s
topology:
  hosts: [a, b, c, d]
  switches: [s1, s2]
  links:
    - {between: [a, s1]}
    - {between: [b, s1]}
    - {between: [s1, s2], loss: 0.001}
    - {between: [c, s2]}
    - {between: [d, s2]}
routing:
  multipath: ecmp
  metric: hops
  convergence: 0s
traffic:
  - {kind: rdma, from: a, to: c, size: 100MB, cc: dcqcn, start: 0s}
  - {kind: rdma, from: b, to: c, size: 100MB, cc: dcqcn, start: 0s}
  - {kind: rdma, from: d, to: a, size: 100MB, cc: hpcc, start: 0s}
  - {kind: rdma, from: c, to: b, size: 10B, start: 0s}
  - {name: ring, kind: allreduce, hosts: [a, b, c, d], size: 100KB, repeat: 3, gap: 100us, start: 0s, algorithm: ring}
record:
  interval: 2ms
  links:
    - [s1, s2]
  flows: [0, 2]
