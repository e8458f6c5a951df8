#pragma once

#include "models/queues/codel.h"

namespace fmsim::models {

/// Flow queueing with CoDel on each flow: RFC 8290, section 4.
class FqCodel : public Queue {
public:
    static constexpr const char* name = "fq-codel";
    static constexpr std::uint32_t lanes = 1024;
    static std::vector<Key> keys() {
        std::vector<Key> all = CodelSettings::keys(true);
        all.push_back({"quantum", Unit::size, {1514}, 64, 1e6});
        return all;
    }

    explicit FqCodel(const Settings& settings)
        : settings_(settings), quantum_(static_cast<std::int32_t>(settings.number("quantum"))) {}

    bool marks() const { return settings_.ecn; }

    std::uint32_t classify(const QueuedPacket& packet, QueueContext& port) {
        const auto queue = static_cast<std::uint32_t>(packet.flow_hash % lanes);
        if (Flow& flow = port.lane_state<Flow>(queue); flow.next == unlisted) {
            flow.credit = quantum_;
            append(new_, queue, port);
        }
        return queue;
    }

    std::uint32_t evict(QueueContext& port) const {
        std::uint32_t fattest = no_lane;
        std::uint64_t most_bytes = 0;
        for (const List& list : {new_, old_}) {
            // Only a damaged checkpoint makes a list longer than that.
            std::uint32_t left = lanes;
            for (std::uint32_t queue = list.first; queue != no_lane && left-- > 0;
                 queue = port.lane_state<Flow>(queue).next) {
                const std::uint64_t bytes = port.backlog(queue).bytes;
                if (bytes > most_bytes) fattest = queue;
                most_bytes = std::max(most_bytes, bytes);
            }
        }
        return fattest;
    }

    std::uint32_t pick(QueueContext& port) {
        for (;;) {
            const bool is_new = new_.first != no_lane;
            List& list = is_new ? new_ : old_;
            const std::uint32_t queue = list.first;
            Flow& flow = port.lane_state<Flow>(queue);
            if (flow.credit > 0 && port.backlog(queue).packets) return queue;
            list.first = std::exchange(flow.next, unlisted);
            const bool is_spent = flow.credit <= 0;
            if (is_spent) {
                flow.credit += quantum_;
            } else {
                flow.law.rest();
            }
            // An emptied new flow takes a turn among the old, or it could return as new at once and starve them.
            if (is_spent || is_new) append(old_, queue, port);
        }
    }

    Verdict release(const QueuedPacket& packet, std::uint32_t queue, QueueContext& port) const {
        Flow& flow = port.lane_state<Flow>(queue);
        const Verdict verdict = flow.law.judge(settings_, packet, port);
        if (verdict != Verdict::drop) flow.credit -= static_cast<std::int32_t>(packet.bytes);
        return verdict;
    }

    void fields(Fields& field) {
        field("new_first", new_.first);
        field("new_last", new_.last);
        field("old_first", old_.first);
        field("old_last", old_.last);
    }

private:
    static constexpr std::uint32_t unlisted = no_lane - 1;

    struct Flow {
        CodelLaw law;
        std::uint32_t next = unlisted;
        std::int32_t credit = 0;
    };

    struct List {
        std::uint32_t first = no_lane;
        std::uint32_t last = no_lane;
    };

    static void append(List& list, std::uint32_t queue, QueueContext& port) {
        port.lane_state<Flow>(queue).next = no_lane;
        (list.first == no_lane ? list.first : port.lane_state<Flow>(list.last).next) = queue;
        list.last = queue;
    }

    CodelSettings settings_;
    std::int32_t quantum_;
    List new_;
    List old_;
};

}  // namespace fmsim::models
