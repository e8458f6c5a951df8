#pragma once

#include <fmsim/models/transport.h>
#include <fmsim/models/wire_time.h>

namespace fmsim::models {

/// UDP datagrams at a constant bit rate. Nothing is acknowledged.
class Cbr : public Transport<NoState> {
public:
    static constexpr const char* name = "cbr";
    static constexpr bool is_stream = true;
    static std::vector<Key> keys() {
        return {Key::required("rate", Unit::rate, 1), {"size", Unit::size, {1000}, 1, max_payload_bytes}};
    }

    explicit Cbr(const Settings& settings)
        : traits_{.payload_bytes = static_cast<std::uint32_t>(settings.count("size")),
                  .header_bytes = 28,
                  .stream_rate = settings.rate("rate")} {}

    TransportTraits traits() const { return traits_; }

    void on_start(Sender& sender, Source& source, const Route&) const { on_timer(sender, source); }
    void on_timer(Sender&, Source& source) const {
        // Each packet's time is rounded on its own, so that no error adds up.
        const Time start = source.now() - offset_of(source.sent());
        source.send(source.data(source.sent()));
        source.acknowledge(source.sent());
        if (source.sent() == source.packets()) return source.close();
        source.set_timer(start + offset_of(source.sent()));
    }
    void on_packet(Sink& sink, const Packet& packet) const {
        sink.set_received(sink.received() + packet.has_payload());
    }

    SenderStatus status(const Sender&, const Source& source) const {
        return {.acked_bytes = source.bytes_in(source.sent()),
                .pacing_rate = static_cast<double>(traits_.stream_rate.bits_per_second)};
    }
    bool is_possible(const Sender&, const Source& source) const { return source.sent() < source.packets(); }

private:
    Time offset_of(std::uint64_t number) const {
        return sending_time(number * traits_.payload_bytes, traits_.stream_rate);
    }

    TransportTraits traits_;
};

}  // namespace fmsim::models
