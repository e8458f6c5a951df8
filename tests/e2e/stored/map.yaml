# What the map leaves out, and the metric that a weight implies, are defaults that differ between releases.
topology:
  file: map.gml
  overrides: [{between: [b, c], weight: 2}]
traffic: [{kind: tcp, from: a, to: c, size: 100KB}]
