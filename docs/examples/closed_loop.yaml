# The application of closed_loop.cc, whose responses are late while a bulk transfer fills the bottleneck.
#
#     fmsim run closed_loop.yaml --plugin ./closed_loop.so
topology: {generator: dumbbell, pairs: 3, bottleneck: {rate: 2Gbps}}
traffic:
  - {name: shop, kind: closed-loop, client: h0, servers: [h3, h4], requests: 200, deadline: 500us}
  - {name: backup, kind: tcp, from: h5, to: h1, size: 5MB, start: 20ms, window: 200KB}
