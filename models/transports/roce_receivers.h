#pragma once

#include "models/transports/endpoints.h"

namespace fmsim::models {

/// The receiving ends of RoCE flows. They take packets in order only, and answer every one.
class RoceReceivers : HostServices {
public:
    explicit RoceReceivers(const HostServices& services) : HostServices(services) {}

    void on_data(const Event& packet);
    void on_cnp_timer(const Event& event);
    void archive(Archive& archive, FlowId flow);

private:
    /// Exists from a flow's first mark to its end. Section 3.1 of the DCQCN paper: a mark is answered at once if no CNP
    /// was sent in the last interval, and otherwise at the end of that interval.
    struct CnpState {
        Time quiet_until{};
        bool has_mark = false;
    };

    CnpState& state_of(SinkRecord& sink);
    /// `answer` is addressed to the flow's sender.
    void send_cnp(SinkRecord& sink, Event answer);

    Pool<CnpState> states_;
};

}  // namespace fmsim::models
