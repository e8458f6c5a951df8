# A front end asks eight servers at once, while a backup that comes in bursts shares its link.
# Try: fmsim sweep rpc.yaml --vary variant
name: rpc
defaults:
  link: {rate: 10Gbps, delay: 10us, queue: {limit: 300p}}
  tcp: {preset: linux, min_rto: 5ms}
topology: {generator: leaf-spine, leaves: 2, spines: 2, hosts_per_leaf: 8}
traffic:
  - {name: search, kind: rpc, from: h0, to: h8..h15, request: 200B, response: 20KB, count: 300, think: 200us}
  - name: backup
    kind: onoff
    from: h1
    to: h0
    rate: 9Gbps
    on_time: 5ms
    off_time: 10ms
    distribution: exponential
    stop: 120ms
variants:
  cubic: {}
  dctcp: {defaults.tcp.cc: dctcp}
