#pragma once

#include <fmsim/models/queue.h>
#include <fmsim/models/registry.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace fmsim::models {

struct CodelSettings {
    static std::vector<Key> keys(bool ecn) {
        return {{"target", Unit::time, {5e9}, 1, 1e15},
                {"interval", Unit::time, {1e11}, 1, 1e15},
                {"ecn", Unit::flag, {ecn ? 1.0 : 0.0}}};
    }
    explicit CodelSettings(const Settings& settings)
        : target(settings.time("target")), interval(settings.time("interval")), ecn(settings.flag("ecn")) {}

    Time target;
    Time interval;
    bool ecn;
};

/// The control law of RFC 8289, section 5. There one call takes packets until it has one to send; here the port
/// asks about each in turn, and `step_` remembers where in that call we are.
class CodelLaw {
public:
    Verdict judge(const CodelSettings& settings, const QueuedPacket& packet, QueueContext& port) {
        const Time now = port.now();
        const bool ok_to_drop = stands_above_target(settings, packet, port);
        const Step step = std::exchange(step_, Step::fresh);
        if (step == Step::after_first_drop) return Verdict::pass;
        const bool was_dropping = std::exchange(mode_, ok_to_drop ? Mode::dropping : Mode::passing) == Mode::dropping;
        if (!ok_to_drop) return Verdict::pass;
        if (was_dropping) {
            if (step == Step::after_later_drop) drop_next_ += spacing(settings);
            if (now < drop_next_) return Verdict::pass;
            ++count_;
            if (!settings.ecn || !packet.ecn_capable) return drop(Step::after_later_drop);
            drop_next_ += spacing(settings);
            return Verdict::mark;
        }
        // If the queue was under control a moment ago, the rate of drops that did it is a good start.
        const std::uint64_t delta = count_ - last_count_;
        last_count_ = count_ = delta > 1 && now - drop_next_ < 16 * settings.interval ? delta : 1;
        drop_next_ = now + spacing(settings);
        return settings.ecn && packet.ecn_capable ? Verdict::mark : drop(Step::after_first_drop);
    }

    /// The queue has run empty.
    void rest() {
        above_until_ = sim::never;
        mode_ = Mode::passing;
        step_ = Step::fresh;
    }

    void fields(Fields& field) {
        field("above_until", above_until_);
        field("drop_next", drop_next_);
        field("count", count_);
        field("last_count", last_count_);
        field("largest_packet", largest_packet_);
        field("mode", mode_);
        field("step", step_);
    }

private:
    enum class Mode : std::uint8_t { passing, dropping };
    enum class Step : std::uint8_t { fresh, after_first_drop, after_later_drop };

    bool stands_above_target(const CodelSettings& settings, const QueuedPacket& packet, QueueContext& port) {
        largest_packet_ = std::max(largest_packet_, packet.bytes);
        if (port.now() - packet.arrived < settings.target || port.backlog().bytes <= largest_packet_) {
            above_until_ = sim::never;
        } else if (above_until_ == sim::never) {
            above_until_ = port.now() + settings.interval;
        }
        return port.now() >= above_until_;
    }

    Verdict drop(Step step) {
        step_ = step;
        return Verdict::drop;
    }

    Time spacing(const CodelSettings& settings) const {
        const auto interval = static_cast<double>(settings.interval.count());
        return Time(static_cast<std::int64_t>(interval / std::sqrt(static_cast<double>(count_))));
    }

    Time above_until_ = sim::never;
    Time drop_next_{};
    std::uint64_t count_ = 0;
    std::uint64_t last_count_ = 0;
    std::uint32_t largest_packet_ = 0;
    Mode mode_ = Mode::passing;
    Step step_ = Step::fresh;
};

class Codel : public Queue {
public:
    static constexpr const char* name = "codel";
    static std::vector<Key> keys() { return CodelSettings::keys(false); }

    explicit Codel(const Settings& settings) : settings_(settings) {}

    bool marks() const { return settings_.ecn; }
    Verdict release(const QueuedPacket& packet, std::uint32_t, QueueContext& port) {
        return law_.judge(settings_, packet, port);
    }
    void fields(Fields& field) { law_.fields(field); }

private:
    CodelSettings settings_;
    CodelLaw law_;
};

}  // namespace fmsim::models
