# Two long transfers and a stream of short ones share a 100 Mbit/s bottleneck.
# h0, h1 and h2 are on the left, and h3, h4 and h5 on the right. Try --set variant=dctcp.
name: dumbbell
duration: 10s
defaults:
  link: {rate: 1Gbps, delay: 100us}
  tcp: {preset: linux}
topology:
  generator: dumbbell
  pairs: 3
  bottleneck: {rate: 100Mbps, delay: 5ms, queue: {limit: 100p}}
traffic:
  - {name: first, kind: tcp, from: h0, to: h3, size: 40MB}
  - {name: second, kind: tcp, from: h1, to: h4, size: 20MB, start: 1s}
  - {name: short, kind: flows, hosts: [h2, h5], sizes: 30KB, count: 400, start: 100ms, stop: 5s}
record: {interval: 10ms, links: [[left, right]], flows: [first, second]}
variants:
  newreno: {defaults.tcp.cc: newreno}
  cubic: {defaults.tcp.cc: cubic}
  bbr: {defaults.tcp.cc: bbr}
  dctcp: {defaults.tcp.cc: dctcp, topology.bottleneck.queue.ecn_threshold: 20p}
