# The direct link between two sites fails for a second. After 50 ms of losses, traffic takes a slower detour.
name: link-failure
duration: 4s
defaults:
  link: {rate: 1Gbps, delay: 100us, queue: {limit: 200p}}
  tcp: {preset: linux}
topology:
  hosts: [a, b]
  switches: [west, north, east]
  links:
    - {between: [a, west]}
    - {between: [west, east], name: direct, rate: 200Mbps, delay: 2ms}
    - {between: [west, north], name: detour, rate: 50Mbps, delay: 5ms}
    - {between: [north, east], delay: 5ms}
    - {between: [east, b]}
routing: {convergence: 50ms}
traffic:
  - {name: bulk, kind: tcp, from: a, to: b, size: 50MB}
  - {name: voice, kind: cbr, from: a, to: b, rate: 1Mbps, size: 200B, stop: 3s}
events:
  - {at: 1s, link_down: direct}
  - {at: 2s, link_up: direct}
record: {interval: 10ms, links: [direct, detour], flows: [bulk]}
