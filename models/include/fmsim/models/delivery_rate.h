#pragma once

#include <fmsim/models/congestion_control.h>

#include <algorithm>
#include <vector>

namespace fmsim::models {

/// draft-cheng-iccrg-delivery-rate-estimation-02, sections 3.2 to 3.4. An acknowledgement repeats when its packet was
/// sent, so what the draft keeps for each packet is kept here for each instant of sending.
class DeliveryRateSampler {
public:
    /// `was_idle`: nothing was in flight.
    void on_send(Time now, bool was_idle) {
        if (was_idle) first_sent_at_ = delivered_at_ = now;
        if (!sends_.empty() && sends_.back().at == now) return;
        sends_.push_back({now, first_sent_at_, delivered_at_, delivered_, app_limited_until_});
    }

    /// The sender has nothing more to send, though its window has room.
    void on_idle(std::uint64_t bytes_in_flight) {
        app_limited_until_ = std::max<std::uint64_t>(delivered_ + bytes_in_flight, 1);
    }

    /// `delivered` is the connection's total, in order or not.
    RateSample on_ack(Time now, Time sent_at, std::uint64_t delivered) {
        if (delivered <= delivered_) return {};
        delivered_ = delivered;
        delivered_at_ = now;
        if (delivered_ > app_limited_until_) app_limited_until_ = 0;
        // A packet that a later one has overtaken gives no sample.
        const auto found = std::ranges::lower_bound(sends_, std::max(sent_at, answered_), {}, &Send::at);
        if (found == sends_.end() || found->at != sent_at) return {};
        const Send send = *found;
        first_sent_at_ = answered_ = sent_at;
        if (2 * (found - sends_.begin()) > std::ssize(sends_)) sends_.erase(sends_.begin(), found);
        return {delivered_ - send.delivered, std::max(send.at - send.first_sent_at, now - send.delivered_at),
                send.delivered, send.app_limited_until != 0};
    }

    void fields(Fields& field) {
        field("sends", sends_);
        field.time("answered", answered_);
        field.time("first_sent_at", first_sent_at_);
        field.time("delivered_at", delivered_at_);
        field("delivered", delivered_);
        field("app_limited_until", app_limited_until_);
    }

private:
    struct Send {
        Time at;
        Time first_sent_at;
        Time delivered_at;
        std::uint64_t delivered;
        std::uint64_t app_limited_until;
    };

    std::vector<Send> sends_;
    Time answered_{};
    Time first_sent_at_{};
    Time delivered_at_{};
    std::uint64_t delivered_ = 0;
    std::uint64_t app_limited_until_ = 0;
};

}  // namespace fmsim::models
