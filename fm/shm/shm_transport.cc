#include "fm/shm/shm_transport.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "fm/shm/bulk_copier.h"
#include "fm/shm/cell_pool.h"
#include "fm/shm/doorbell.h"
#include "fm/shm/shuttle.h"

namespace fmsim::fm {
namespace {

using namespace shm;

/// A pair that has exchanged this many small frames counts as busy, and gets a fast box if one is left.
constexpr std::uint32_t small_frames_before_box = 8;
constexpr std::uint32_t box_frames_per_poll = 128;

class ShmTransport final : public AddressedTransport {
public:
    explicit ShmTransport(std::chrono::milliseconds timeout) : timeout_(timeout) {}
    ~ShmTransport() override {
        if (segment_ != nullptr) ::munmap(segment_, segment_bytes());
    }

    std::string_view name() const override { return "shm"; }
    bool shares_memory() const override { return true; }
    std::size_t max_frame_bytes() const override { return size_classes.back().frame_bytes; }
    std::size_t frame_bytes_for(int to) override { return pool_.frame_bytes_for(member_of_rank_[to]); }
    std::string address() const override { return doorbell_.address(); }
    bool flush() override { return true; }

    void connect(int rank, const std::vector<std::string>& addresses) override {
        member_of_rank_.resize(addresses.size());
        for (std::size_t other = 0; other < addresses.size(); ++other) {
            if (addresses[other].empty()) continue;
            member_of_rank_[other] = static_cast<std::uint32_t>(members_.size());
            members_.push_back({.rank = static_cast<int>(other), .address = addresses[other]});
        }
        self_ = member_of_rank_[rank];
        const Descriptor file = self_ == 0 ? create_segment() : doorbell_.receive_file(timeout_);
        if (!file) throw PeerUnreachable(members_[0].rank, "it sent no shared memory");
        void* mapping = ::mmap(nullptr, segment_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
        checked(mapping == MAP_FAILED ? -1 : 0, "cannot map shared memory");
        segment_ = static_cast<std::byte*>(mapping);
        for (std::size_t index = 0; index < members_.size(); ++index)
            members_[index].region = reinterpret_cast<Region*>(segment_ + index * region_bytes(members_.size()));
        own_ = members_[self_].region;
        pool_ = CellPool(segment_, *own_, members_.size());
    }

    bool try_send(int to, const Frame& frame) override {
        const std::uint32_t target = member_of_rank_[to];
        Member& member = members_[target];
        const bool boxed = frame.size <= FastBox::max_frame_bytes && (member.writer || claim_box(member));
        // A full box is waited for: its receiver is behind, and cells would only slow it further.
        if (!(boxed ? member.try_write(frame) : try_send_cell(target, frame))) {
            refused_ = true;
            return false;
        }
        ++member.sent;
        wake(member, Region::wants_frames);
        return true;
    }

    bool poll(Receiver& receiver) override {
        find_new_boxes();
        bool moved = false;
        for (Member* member : box_senders_) moved |= read_box(*member, receiver, box_frames_per_poll);
        return own_->arrived.drain(segment_, [&](Cell& cell) { read_cell(cell, receiver); }) || moved;
    }

    bool begin_sleep(std::vector<pollfd>& descriptors) override {
        own_->asleep.store(Region::wants_frames | (std::exchange(refused_, false) ? Region::wants_room : 0));
        descriptors.push_back({doorbell_.descriptor(), POLLIN, 0});
        return true;
    }

    void end_sleep() override {
        own_->asleep.store(0, std::memory_order_relaxed);
        doorbell_.clear();
    }

private:
    /// A rank of this machine. Sequence numbers keep each direction in order across its box, the shuttles and
    /// the cell queue.
    struct Member {
        int rank = 0;
        std::string address;
        Region* region = nullptr;
        FastBoxWriter writer{};
        FastBoxReader reader{};
        /// Of the box that this rank writes, and of the one that it reads. A rank without a box of its own writes
        /// neither, as its peer would not look.
        std::array<Shuttle, 2> shuttles{};
        BulkCopier copier{};
        std::uint32_t sent = 0;
        std::uint32_t received = 0;
        std::uint32_t small_frames = 0;

        bool try_write(const Frame& frame) {
            return shuttles[0].try_write(frame, sent) || shuttles[1].try_write(frame, sent) ||
                   writer.try_write(frame, sent);
        }
        bool try_read(auto use) {
            return shuttles[0].try_read(received, use) || shuttles[1].try_read(received, use) ||
                   reader.try_read(received, use);
        }
    };

    std::size_t segment_bytes() const { return members_.size() * region_bytes(members_.size()); }

    // The file has no name, so it vanishes with the last process that maps it, however that ends.
    Descriptor create_segment() const {
        Descriptor file(checked(::memfd_create("fmsim", MFD_CLOEXEC), "cannot create shared memory"));
        checked(::fchmod(file.get(), S_IRUSR | S_IWUSR), "cannot protect shared memory");
        checked(::ftruncate(file.get(), static_cast<off_t>(segment_bytes())), "cannot size shared memory");
        for (const Member& member : std::span(members_).subspan(1)) doorbell_.send_file(member.address, file.get());
        return file;
    }

    bool claim_box(Member& member) const {
        if (++member.small_frames != small_frames_before_box) return false;
        for (std::size_t index = 0; index < Region::box_count; ++index) {
            std::uint32_t unclaimed = 0;
            if (!member.region->box_senders[index].compare_exchange_strong(unclaimed, self_ + 1)) continue;
            member.writer = FastBoxWriter(&member.region->boxes[index]);
            member.shuttles[0] = Shuttle(member.region->boxes[index], Shuttle::End::box_writer);
            return true;
        }
        return false;
    }

    bool try_send_cell(std::uint32_t target, const Frame& frame) {
        Cell* cell = pool_.take(target, frame.size);
        if (cell == nullptr) return false;
        cell->size = static_cast<std::uint32_t>(frame.size);
        cell->sequence = members_[target].sent;
        cell->source = self_;
        members_[target].copier.copy(frame, cell->frame());
        members_[target].region->arrived.push(segment_, *cell);
        return true;
    }

    void find_new_boxes() {
        for (std::size_t index = box_senders_.size(); index < Region::box_count; ++index) {
            const std::uint32_t sender = own_->box_senders[index].load(std::memory_order_acquire);
            if (sender == 0) return;
            members_[sender - 1].reader = FastBoxReader(&own_->boxes[index]);
            members_[sender - 1].shuttles[1] = Shuttle(own_->boxes[index], Shuttle::End::box_reader);
            box_senders_.push_back(&members_[sender - 1]);
        }
    }

    bool read_box(Member& member, Receiver& receiver, std::uint32_t most) {
        const auto deliver = [&](ByteView frame) { receiver.on_frame(member.rank, frame); };
        const std::uint32_t first = member.received;
        while (member.received - first < most && member.try_read(deliver)) ++member.received;
        if (member.received == first) return false;
        wake(member, Region::wants_room);
        return true;
    }

    void read_cell(Cell& cell, Receiver& receiver) {
        Member& member = members_[cell.source];
        if (cell.sequence != member.received) {
            // What comes between is in the box, and was written before this cell was queued.
            find_new_boxes();
            read_box(member, receiver, cell.sequence - member.received);
        }
        receiver.on_frame(member.rank, {cell.frame(), cell.size});
        ++member.received;
        member.region->returned.push(segment_, cell);
        wake(member, Region::wants_room);
    }

    void wake(const Member& member, std::uint32_t reason) const {
        std::atomic<std::uint32_t>& asleep = member.region->asleep;
        if ((asleep.load(std::memory_order_relaxed) & reason) != 0 && asleep.exchange(0) != 0) [[unlikely]]
            doorbell_.ring(member.address);
    }

    std::chrono::milliseconds timeout_;
    Doorbell doorbell_;
    std::vector<Member> members_;
    std::vector<std::uint32_t> member_of_rank_;
    std::vector<Member*> box_senders_;
    std::uint32_t self_ = 0;
    std::byte* segment_ = nullptr;
    Region* own_ = nullptr;
    CellPool pool_;
    bool refused_ = false;
};

}  // namespace

std::unique_ptr<AddressedTransport> open_shm_transport(std::chrono::milliseconds timeout) {
    return std::make_unique<ShmTransport>(timeout);
}

}  // namespace fmsim::fm
