#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::sim::ns2 {

/// The ranks, which all run the same script, in step.
class Peers {
public:
    /// Joins the job.
    Peers();

    int rank() const { return rank_; }
    int size() const { return size_; }

    /// Notes something that the script does on every rank. Each message proves that its sender's script has done the
    /// same as its receiver's.
    void witness(std::string_view deed);

    void send(int to, std::string_view message);
    void send_to_others(std::string_view message);
    /// Waits for that rank's next message.
    std::string receive(int from);

    /// Gives up running in parallel, and does not return; `reason` follows "because". A rank that is alone has no other
    /// to be at odds with, so there it does nothing.
    void refuse(const std::string& reason) const;
    /// The same, where even one rank cannot go on.
    [[noreturn]] void give_up(const std::string& reason) const;

    bool committed() const { return committed_; }
    /// On all ranks together: lets rank 0 write what it has held back.
    void commit();
    /// On all ranks together, after the commit. It returns only on rank 0.
    void leave();

private:
    struct Arrival {
        int digest;
        std::string message;
    };

    int rank_ = 0;
    int size_ = 1;
    int handler_ = 0;
    std::uint64_t digest_ = 0;
    bool committed_ = false;
    std::vector<std::deque<Arrival>> arrived_;
};

}  // namespace fmsim::sim::ns2
