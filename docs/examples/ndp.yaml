# 100 hosts of a fat-tree send to one under the transport of ndp.cc, through switches that hold 8 packets and trim.
#
#     fmsim run ndp.yaml --plugin ./ndp.so
defaults:
  protocol: ndp
  link: {rate: 10Gbps, delay: 1us, queue: {limit: 8p}}
  switch: {trim: true}
topology: {generator: fat-tree, k: 8}
traffic:
  - {kind: incast, to: h0, senders: 100, size: 450KB}
