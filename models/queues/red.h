#pragma once

#include <fmsim/models/queue.h>
#include <fmsim/models/registry.h>

#include <fmsim/models/wire_time.h>

namespace fmsim::models {

/// Random Early Detection: figure 2 of Floyd and Jacobson (1993).
class Red : public Queue {
public:
    static constexpr const char* name = "red";
    static std::vector<Key> keys() {
        return {{"min_threshold", Unit::queue_size, {5, true}},
                {"max_threshold", Unit::queue_size, {15, true}},
                {"max_probability", Unit::number, {0.1}, 0, 1},
                {"weight", Unit::number, {0.002}, 1e-9, 1},
                {"ecn", Unit::flag, {0}}};
    }

    explicit Red(const Settings& settings)
        : unit_(settings.queue_size("min_threshold")),
          low_(settings.number("min_threshold")),
          high_(settings.number("max_threshold")),
          max_probability_(settings.number("max_probability")),
          weight_(settings.number("weight")),
          ecn_(settings.flag("ecn")) {
        if (unit_.in_packets != settings.queue_size("max_threshold").in_packets) {
            throw std::invalid_argument("min_threshold and max_threshold must both be sizes, or both packet counts");
        }
        if (low_ > high_) throw std::invalid_argument("min_threshold is above max_threshold");
    }

    bool marks() const { return ecn_; }

    Verdict admit(const QueuedPacket& packet, QueueContext& port) {
        update_average(port);
        if (average_ < low_) {
            count_ = -1;
            return Verdict::pass;
        }
        if (average_ >= high_) {
            // RFC 3168, section 7: above the upper threshold, a packet is dropped even if it could be marked.
            count_ = 0;
            return Verdict::drop;
        }
        ++count_;
        double base = max_probability_ * (average_ - low_) / (high_ - low_);
        if (!unit_.in_packets) base *= packet.bytes / typical_packet_bytes;
        const double spent = static_cast<double>(count_) * base;
        if (spent < 1 && !port.random().chance(base / (1 - spent))) return Verdict::pass;
        count_ = 0;
        return ecn_ ? Verdict::mark : Verdict::drop;
    }

    void fields(Fields& field) {
        field("average", average_);
        field("count", count_);
        field("averaged_at", averaged_at_);
    }

private:
    static constexpr double typical_packet_bytes = 1500;

    void update_average(QueueContext& port) {
        // An idle link ages the average as if packets had been arriving at an empty queue. One that is paused is not
        // idle.
        const Time idle = port.now() - std::max(port.busy_until(), averaged_at_);
        if (idle > Time{} && port.backlog().packets == 0)
            average_ *= port.pow(1 - weight_, bytes_in(idle, port.rate()) / typical_packet_bytes);
        average_ += weight_ * (static_cast<double>(port.backlog().in_units_of(unit_)) - average_);
        averaged_at_ = port.now();
    }

    QueueSize unit_;
    double low_, high_, max_probability_, weight_;
    bool ecn_;

    double average_ = 0;
    std::int64_t count_ = -1;
    Time averaged_at_{};
};

}  // namespace fmsim::models
