# The Abilene backbone of 2005: eleven cities joined by 10 Gbit/s links, with a campus behind four of them.
# A delay between cities is their great-circle distance in the Internet Topology Zoo, at 200 km/ms and to 0.1 ms.
# The campuses, the losses and the traffic are made up.
name: abilene
defaults:
  link: {rate: 10Gbps, loss: 0.00001, queue: {limit: 2000p}}
  tcp: {preset: linux}
topology:
  switches: [Seattle, Sunnyvale, LosAngeles, Denver, KansasCity, Houston, Chicago, Indianapolis, Atlanta, Washington, NewYork]
  hosts: [northwest, southwest, southeast, northeast]
  links:
    - {between: [Seattle, Sunnyvale], delay: 5.7ms}
    - {between: [Seattle, Denver], delay: 8.2ms}
    - {between: [Sunnyvale, LosAngeles], delay: 2.5ms}
    - {between: [Sunnyvale, Denver], delay: 7.5ms}
    - {between: [LosAngeles, Houston], delay: 11ms}
    - {between: [Denver, KansasCity], delay: 4.5ms}
    - {between: [KansasCity, Houston], delay: 5.2ms}
    - {between: [KansasCity, Indianapolis], delay: 3.7ms}
    - {between: [Houston, Atlanta], delay: 5.6ms}
    - {between: [Indianapolis, Chicago], delay: 1.3ms}
    - {between: [Indianapolis, Atlanta], delay: 3.4ms}
    - {between: [Chicago, NewYork], delay: 5.7ms}
    - {between: [Atlanta, Washington], delay: 4.4ms}
    - {between: [Washington, NewYork], delay: 1.6ms}
    - {between: [northwest, Seattle], <<: &access {rate: 1Gbps, delay: 100us}}
    - {between: [southwest, LosAngeles], <<: *access}
    - {between: [southeast, Atlanta], <<: *access}
    - {between: [northeast, NewYork], <<: *access}
routing: {metric: delay}
traffic:
  - {name: backup, kind: tcp, from: northwest, to: northeast, size: 50MB}
  - {name: mirror, kind: tcp, from: southwest, to: northeast, size: 20MB, start: 200ms}
  - {name: video, kind: cbr, from: southeast, to: northwest, rate: 25Mbps, size: 1200B, stop: 2s}
  - {name: web, kind: flows, sizes: short-and-long.cdf, load: 0.2, stop: 2s}
record: {interval: 10ms, links: [[NewYork, northeast]], flows: [backup, mirror]}
