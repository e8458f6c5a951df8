version: 2
name: deadlock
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
    buffer: 500KB
    pfc: true
    ecn: auto
    alpha: 0.125
    trim: false
    scheduler: strict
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
  protocol: tcp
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
topology:
  hosts: [h0, h1, h2, h3, h4]
  switches: [s0, s1, s2, s3, s4]
  links:
    - {between: [s0, s1], rate: 10Gbps}
    - {between: [s1, s2], rate: 10Gbps}
    - {between: [s2, s3], rate: 10Gbps}
    - {between: [s3, s4], rate: 10Gbps}
    - {between: [s4, s0], rate: 10Gbps}
    - {between: [h0, s0]}
    - {between: [h1, s1]}
    - {between: [h2, s2]}
    - {between: [h3, s3]}
    - {between: [h4, s4]}
routing:
  multipath: ecmp
  metric: hops
  convergence: 0s
traffic:
  - {kind: rdma, from: h0, to: h2, size: 20MB, start: 0s}
  - {kind: rdma, from: h1, to: h3, size: 20MB, start: 0s}
  - {kind: rdma, from: h2, to: h4, size: 20MB, start: 0s}
  - {kind: rdma, from: h3, to: h0, size: 20MB, start: 0s}
  - {kind: rdma, from: h4, to: h1, size: 20MB, start: 0s}
