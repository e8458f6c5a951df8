#pragma once

#include <fmsim/models/congestion_control.h>

namespace fmsim::models::uet {

/// Receiver credits alone. The transport keeps the credits, so all that is left for a control is to set no window.
struct Rccc : CongestionControl {
    static constexpr const char* name = "rccc";
    static constexpr bool for_tcp = false;
    static constexpr const char* for_transport = "uet";
    static std::vector<Key> keys() {
        return {{"backs_off", Unit::flag, {1}},
                Key{"least_share", Unit::number, Value::word("auto"), 0.01, 1}.or_words({"auto"})};
    }

    explicit Rccc(const Settings& settings) : policy_{settings.flag("backs_off"), settings.number("least_share")} {}
    std::optional<CreditPolicy> credit_policy() const { return policy_; }
    void fields(Fields&) {}

private:
    CreditPolicy policy_;
};

/// The line rate, held back only by pause frames, and by `window` and `credits` where those are set.
struct Uncontrolled : CongestionControl {
    static constexpr const char* name = "none";
    static constexpr bool for_tcp = false;
    static constexpr const char* for_transport = "uet";
};

}  // namespace fmsim::models::uet
