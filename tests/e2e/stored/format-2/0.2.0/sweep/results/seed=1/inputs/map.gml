graph [
  node [ id 0 label "a" ]
  node [ id 1 label "b" ]
  node [ id 2 label "c" ]
  edge [ source 0 target 1 LinkSpeedRaw 1000000000 latency "2ms" ]
  edge [ source 1 target 2 ]
]
