# The network of parameter_server.c: 16 hosts, of which two are busy with a backup.
name: parameter-server
defaults:
  link: {rate: 10Gbps, delay: 2us, queue: {limit: 500p}}
  tcp: {cc: dctcp, min_rto: 5ms}
topology: {generator: fat-tree, k: 4}
traffic:
  - {name: backup, kind: tcp, from: h15, to: h0, size: 5MB}
