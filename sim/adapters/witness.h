#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "fm/descriptor.h"

namespace fmsim::sim::adapters {

/// A forked copy of rank 0 that runs no node, and hears what the ranks say at each meeting. Ranks that each see half of
/// a total can agree with each other, but not with it.
class Witness {
public:
    /// Returns in both processes.
    Witness();
    bool is_this_process() const { return child_ == 0; }

    // On rank 0. They throw if the witness has ended early, which it does by falling back.
    void tell(const std::vector<std::string>& texts);
    void await_agreement();

    /// In the witness.
    std::vector<std::string> hear();

private:
    void send();
    std::string receive(std::size_t length);

    pid_t child_ = 0;
    fm::Descriptor socket_;
    std::string buffer_;
    std::size_t taken_ = 0;
};

}  // namespace fmsim::sim::adapters
