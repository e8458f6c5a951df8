"""A congestion control in Python: it keeps a few packets in the queue, while the link's rate changes under it."""

import fmsim

PACKET_BYTES = 1460
QUEUED_PACKETS = 10

scenario = {
    "name": "delay-control",
    "duration": "3s",
    "defaults": {"link": {"rate": "1Gbps", "delay": "100us"}},
    "topology": {"generator": "dumbbell", "bottleneck": {"rate": "100Mbps", "delay": "5ms"}},
    "traffic": [{"kind": "tcp", "from": "h0", "to": "h2"}],
    "events": [{"at": "1s", "set_link": {"between": ["left", "right"], "rate": "30Mbps"}},
               {"at": "2s", "set_link": {"between": ["left", "right"], "rate": "60Mbps"}}],
    "record": {"interval": "10ms", "flows": "all", "links": [["left", "right"]]},
}

with fmsim.Simulation(scenario) as simulation:
    flow = simulation.flow(0)
    window_packets = 10.0
    while simulation.run_for("20ms"):
        rtt_ns, base_rtt_ns = flow.rtt_ns, flow.base_rtt_ns
        if rtt_ns and base_rtt_ns:
            window_packets = window_packets * base_rtt_ns / rtt_ns + QUEUED_PACKETS
        flow.set_window(window_packets * PACKET_BYTES)
    print("plots", simulation.finish().folder / "report.html")
