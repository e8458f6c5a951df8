# A driver's actions, of which the sample `transfers` has the other kind.
name: driven
duration: 2ms
topology: {hosts: [a, b], switches: [r], links: [{between: [a, r]}, {between: [r, b]}]}
traffic: [{kind: tcp, from: a, to: b, size: 1MB}]
driver: steering.jsonl
