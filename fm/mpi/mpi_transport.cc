#include "fm/backends.h"
#include "fm/mpi/communicator.h"
#include "fm/outbox.h"
#include "fm/resequencer.h"

namespace fmsim::fm::mpi {
namespace {

constexpr std::size_t batch_bytes = 64 * 1024 - 256;  ///< Leaves room for MPI's header within a 64 KiB eager limit.
constexpr std::size_t first_receives = 8;
constexpr unsigned idle_polls_per_probe = 16;
constexpr int tag = 0;

class MpiTransport final : public Transport, Outbox::Carrier {
public:
    explicit MpiTransport(const MPI_Comm* borrowed)
        : communicator_(borrowed), outbox_(*this, communicator_.size, batch_bytes), sends_(communicator_.size) {
        while (receives_.size() < first_receives) add_receive();
    }

    ~MpiTransport() override {
        if (!communicator_.usable()) return;
        for (MPI_Request& request : receives_) {
            mpi_.Cancel(&request);
            mpi_.Wait(&request, MPI_STATUS_IGNORE);
        }
    }

    const Communicator& communicator() const { return communicator_; }

    std::string_view name() const override { return "mpi"; }
    std::size_t max_frame_bytes() const override { return outbox_.max_frame_bytes(); }

    bool try_send(int to, const Frame& frame) override {
        communicator_.check_thread();
        return outbox_.try_send(to, frame);
    }

    bool flush() override {
        communicator_.check_thread();
        outbox_.flush();
        complete_sends();
        return outbox_.flush();
    }

    bool poll(Receiver& receiver) override {
        communicator_.check_thread();
        const bool sent = complete_sends();
        const bool received = receive_batches(receiver);
        const bool added = !received && ++idle_polls_ % idle_polls_per_probe == 0 && add_receive_if_all_are_taken();
        outbox_.advance();
        return sent || received || added;
    }

private:
    std::byte* allocate(std::size_t bytes) override { return memory_.emplace_back(bytes).data(); }

    /// An ordinary send may complete while MPI stores it at the receiver, without limit. So one in every window is
    /// synchronous, and the window moves on only once the receiver has taken that one.
    bool start_send(int to, const Outbox::Batch& batch) override {
        const auto send = (batch.sequence + 1) % Outbox::max_in_flight == 0 ? mpi_.Issend : mpi_.Isend;
        MPI_Request request;
        communicator_.check(
            send(batch.bytes, static_cast<int>(batch.size), mpi_.byte, to, tag, communicator_.handle, &request),
            "MPI_Isend", to);
        if (sends_[to].empty()) sending_to_.push_back(to);
        sends_[to].push_back(request);
        return true;
    }

    /// Returns whether any did.
    bool complete_sends() {
        bool completed = false;
        std::erase_if(sending_to_, [&](int to) {
            auto& sends = sends_[to];
            while (!sends.empty() && has_completed(sends.front(), to)) {
                sends.erase(sends.begin());
                outbox_.complete(to);
                completed = true;
            }
            return sends.empty();
        });
        return completed;
    }

    bool has_completed(MPI_Request& send, int to) {
        int done = 0;
        communicator_.check(mpi_.Test(&send, &done, MPI_STATUS_IGNORE), "MPI_Test", to);
        return done;
    }

    void add_receive() {
        receives_.emplace_back();
        buffers_.emplace_back();
        completed_.emplace_back();
        statuses_.emplace_back();
        post(receives_.size() - 1);
    }

    void post(std::size_t index) {
        if (spare_buffers_.empty()) spare_buffers_.push_back(allocate(batch_bytes));
        buffers_[index] = spare_buffers_.back();
        spare_buffers_.pop_back();
        communicator_.check(mpi_.Irecv(buffers_[index], batch_bytes, mpi_.byte, MPI_ANY_SOURCE, tag,
                                       communicator_.handle, &receives_[index]),
                            "MPI_Irecv");
    }

    /// A receive that has matched a long batch may need its sender's help to complete, and that sender may be busy.
    bool add_receive_if_all_are_taken() {
        if (receives_.size() >= Outbox::max_in_flight * sends_.size()) return false;
        int unmatched = 0;
        communicator_.check(mpi_.Iprobe(MPI_ANY_SOURCE, tag, communicator_.handle, &unmatched, MPI_STATUS_IGNORE),
                            "MPI_Iprobe");
        if (!unmatched) return false;
        for (std::size_t count = 0; count < Outbox::max_in_flight; ++count) add_receive();
        return true;
    }

    bool receive_batches(Receiver& receiver) {
        int count = 0;
        communicator_.check(mpi_.Testsome(static_cast<int>(receives_.size()), receives_.data(), &count,
                                          completed_.data(), statuses_.data()),
                            "MPI_Testsome");
        for (int number = 0; number < count; ++number) {
            const int source = statuses_[number].MPI_SOURCE;
            int length = 0;
            mpi_.Get_count(&statuses_[number], mpi_.byte, &length);
            const std::span<std::byte> batch(buffers_[completed_[number]], length);
            order_.add(source, sequence_of(batch), batch, [&](std::span<std::byte> in_turn) {
                deliver_frames(in_turn, source, receiver);
                spare_buffers_.push_back(in_turn.data());
            });
            post(completed_[number]);
        }
        return count > 0;
    }

    std::vector<std::vector<std::byte>> memory_;  ///< Outlives the communicator, and so any send left in flight.
    Communicator communicator_;
    const Library& mpi_ = communicator_.library();
    Outbox outbox_;
    std::vector<std::vector<MPI_Request>> sends_;  ///< By peer, oldest first.
    std::vector<int> sending_to_;
    // Parallel arrays, as MPI_Testsome takes them. The last two hold its results.
    std::vector<MPI_Request> receives_;
    std::vector<std::byte*> buffers_;
    std::vector<int> completed_;
    std::vector<MPI_Status> statuses_;
    std::vector<std::byte*> spare_buffers_;
    Resequencer<std::span<std::byte>> order_;
    unsigned idle_polls_ = 0;
};

}  // namespace
}  // namespace fmsim::fm::mpi

fmsim::fm::MpiWorld fmsim::fm::open_mpi_world(const void* communicator) {
    auto transport = std::make_unique<mpi::MpiTransport>(static_cast<const MPI_Comm*>(communicator));
    const mpi::Communicator& ranks = transport->communicator();
    return {ranks.rank, ranks.size, std::move(transport), ranks.program()};
}
