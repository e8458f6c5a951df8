#include "scenarios/python/readings.h"

namespace fmsim::scenarios::python {
namespace {

namespace py = pybind11;

py::object nanoseconds(sim::Time time) {
    if (time == sim::never) return py::none();
    return py::float_(std::chrono::duration<double, std::nano>(time).count());
}

py::object unless_zero(std::uint64_t number) {
    if (number == 0) return py::none();
    return py::int_(number);
}

}  // namespace

py::object reading(const models::PortState& port, std::string_view name) {
    if (name == "queue_bytes") return py::int_(port.queue_bytes);
    if (name == "queue_packets") return py::int_(port.queue_packets);
    if (name == "sent_bytes") return py::int_(port.sent_bytes);
    if (name == "sent_packets") return py::int_(port.sent_packets);
    if (name == "drops") return py::int_(port.drops);
    if (name == "marks") return py::int_(port.marks);
    if (name == "rate_bps") return py::int_(port.rate.bits_per_second);
    if (name == "delay_ns") return nanoseconds(port.delay);
    if (name == "loss") return py::float_(port.loss);
    if (name == "is_up") return py::bool_(port.is_up);
    if (name == "is_paused") return py::bool_(port.is_paused);
    throw py::attribute_error(std::string(name));
}

py::object reading(const models::FlowState& flow, std::string_view name) {
    if (name == "acked_bytes") return py::int_(flow.acked_bytes);
    if (name == "sent_packets") return py::int_(flow.sent_packets);
    if (name == "retransmits") return py::int_(flow.retransmits);
    if (name == "timeouts") return py::int_(flow.timeouts);
    if (name == "window_bytes") return unless_zero(flow.window_bytes);
    if (name == "pacing_rate_bps") return unless_zero(flow.pacing_rate.bits_per_second);
    if (name == "rtt_ns") return nanoseconds(flow.smoothed_rtt);
    if (name == "base_rtt_ns") return nanoseconds(flow.base_rtt);
    if (name == "start_ns") return nanoseconds(flow.start);
    if (name == "finish_ns") return nanoseconds(flow.finish);
    if (name == "ended_ns") return nanoseconds(flow.ended);
    throw py::attribute_error(std::string(name));
}

}  // namespace fmsim::scenarios::python
