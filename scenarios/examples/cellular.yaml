# A download over a cellular link. Its capacity follows a made-up trace, with an outage at a handover.
# Try: fmsim sweep cellular.yaml --vary variant
name: cellular
duration: 20s
defaults:
  tcp: {preset: linux}
topology:
  hosts: [server, phone]
  switches: [tower]
  links:
    - {between: [server, tower], rate: 1Gbps, delay: 10ms}
    - between: [tower, phone]
      name: radio
      rate: {trace: cellular.csv, every: 10s}
      delay: 10ms
      jitter: 1ms
      queue: {limit: 500p}
      reverse: {rate: 5Mbps}
traffic:
  - {kind: tcp, from: server, to: phone, cc: cubic}
record: {interval: 50ms, links: [radio], flows: all}
variants:
  deep-queue: {}
  codel: {topology.links.radio.queue.kind: codel}
  bbr: {traffic.0.cc: bbr}
