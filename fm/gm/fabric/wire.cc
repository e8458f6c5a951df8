#include "fm/gm/fabric/wire.h"

#include <fmt/format.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <random>
#include <utility>

namespace fmsim::fm::gm {
namespace {

/// cxi has the shortest tags of the providers that keep order: 48 bits (CXIP_TAG_WIDTH).
std::uint64_t random_tag() {
    std::random_device random;
    return std::uint64_t{random()} << 16 ^ random();
}

}  // namespace

template <class Object>
Wire::Handle<Object> Wire::open(const char* call, auto&& opener) {
    Object* object = nullptr;
    library_.check(opener(&object), call);
    return Handle<Object>(object);
}

Wire::Wire(const Libfabric& library, ProviderInfo provider) : library_(library), provider_(std::move(provider)) {
    fi_info* info = provider_.get();
    fi_av_attr table{.type = FI_AV_TABLE};
    fi_cq_attr queue{.size = slots_per_block + info->tx_attr->size, .format = FI_CQ_FORMAT_MSG};
    fabric_ = open<fid_fabric>("fi_fabric", [&](auto out) { return library_.fabric(info->fabric_attr, out, nullptr); });
    domain_ = open<fid_domain>("fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info, out, nullptr); });
    fid_domain* domain = domain_.get();
    peer_table_ = open<fid_av>("fi_av_open", [&](auto out) { return fi_av_open(domain, &table, out, nullptr); });
    completions_ = open<fid_cq>("fi_cq_open", [&](auto out) { return fi_cq_open(domain, &queue, out, nullptr); });
    endpoint_ = open<fid_ep>("fi_endpoint", [&](auto out) { return fi_endpoint(domain, info, out, nullptr); });
    library_.check(fi_ep_bind(endpoint_.get(), &peer_table_->fid, 0), "fi_ep_bind");
    library_.check(fi_ep_bind(endpoint_.get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    library_.check(fi_enable(endpoint_.get()), "fi_enable");

    address_.secret = random_tag();
    fmt::format_to_n(address_.provider.data(), address_.provider.size() - 1, "{}", info->fabric_attr->prov_name);
    address_.format = info->addr_format;
    std::size_t length = address_.name.size();
    library_.check(fi_getname(&endpoint_->fid, address_.name.data(), &length), "fi_getname");
    own_address_ = insert(address_);

    add_slots(unposted_receive_slots_, true);
    add_slots(free_send_slots_, false);
    post_receives();
}

void Wire::add_slots(std::vector<Slot*>& unused, bool receives) {
    const std::span slots(blocks_.emplace_back(std::make_unique_for_overwrite<Slot[]>(slots_per_block)).get(),
                          slots_per_block);
    void* descriptor = nullptr;
    if (provider_->domain_attr->mr_mode & FI_MR_LOCAL) {
        const auto key = static_cast<std::uint64_t>(registrations_.size());
        registrations_.push_back(open<fid_mr>("fi_mr_reg", [&](auto out) {
            return fi_mr_reg(domain_.get(), slots.data(), slots.size_bytes(), FI_SEND | FI_RECV, 0, key, 0, out,
                             nullptr);
        }));
        fid_mr* registration = registrations_.back().get();
        if (provider_->domain_attr->mr_mode & FI_MR_ENDPOINT) {
            library_.check(fi_mr_bind(registration, &endpoint_->fid, 0), "fi_mr_bind");
            library_.check(fi_mr_enable(registration), "fi_mr_enable");
        }
        descriptor = fi_mr_desc(registration);
    }
    for (Slot& slot : slots) {
        slot.descriptor = descriptor;
        slot.receives = receives;
        unused.push_back(&slot);
    }
}

fi_addr_t Wire::insert(const Address& address) {
    fi_addr_t inserted = FI_ADDR_NOTAVAIL;
    const int count = fi_av_insert(peer_table_.get(), address.name.data(), 1, &inserted, 0, nullptr);
    library_.check(count == 0 ? -FI_EADDRNOTAVAIL : count, "fi_av_insert");
    return inserted;
}

void Wire::add_peer(const Address& address) {
    if (address.provider != address_.provider)
        throw std::runtime_error(fmt::format("the ranks found different libfabric providers, {} and {}",
                                             address_.provider.data(), address.provider.data()));
    if (address.format != address_.format)
        throw std::runtime_error("the ranks have different kinds of address on the fabric, such as IPv4 and IPv6");
    const bool is_own = address.secret == address_.secret && address.name == address_.name;
    if (is_own) own_number_ = static_cast<std::uint32_t>(peers_.size());
    peers_.push_back({is_own ? own_address_ : insert(address), address.secret});
}

bool Wire::try_send(std::size_t peer, std::span<const std::byte> header, std::span<const std::byte> payload) {
    if (free_send_slots_.empty()) add_slots(free_send_slots_, false);
    Slot& slot = *free_send_slots_.back();
    slot.peer = peer;
    slot.label = {own_number_, peers_[peer].next_sequence};
    std::ranges::copy(payload, std::ranges::copy(header, slot.bytes.begin()).out);
    const auto result = fi_tsend(endpoint_.get(), &slot.label, sizeof(Label) + header.size() + payload.size(),
                                 slot.descriptor, peers_[peer].address, peers_[peer].secret, &slot.context);
    if (result != 0 && result != -FI_EAGAIN) unreachable_.push_back(peer);
    if (result != 0) return false;
    free_send_slots_.pop_back();
    ++peers_[peer].next_sequence;
    ++sends_in_flight_;
    return true;
}

std::span<const std::byte> Wire::receive() {
    post_receives();
    if (received_.empty()) read_completions();
    if (received_.empty()) return {};
    Slot& slot = *received_.front();
    received_.pop_front();
    unposted_receive_slots_.push_back(&slot);
    return std::span(slot.bytes).first(slot.length);
}

std::optional<std::size_t> Wire::take_unreachable_peer() {
    if (unreachable_.empty()) return std::nullopt;
    const std::size_t peer = unreachable_.back();
    unreachable_.pop_back();
    return peer;
}

void Wire::post_receives() {
    for (; !unposted_receive_slots_.empty(); unposted_receive_slots_.pop_back()) {
        Slot& slot = *unposted_receive_slots_.back();
        const auto result = fi_trecv(endpoint_.get(), &slot.label, sizeof(Label) + slot.bytes.size(), slot.descriptor,
                                     FI_ADDR_UNSPEC, address_.secret, 0, &slot.context);
        if (result == -FI_EAGAIN) return;
        library_.check(result, "fi_trecv");
    }
}

void Wire::read_completions() {
    std::array<fi_cq_msg_entry, 2 * slots_per_block> entries;
    const auto count = fi_cq_read(completions_.get(), entries.data(), entries.size());
    if (count == -FI_EAGAIN) return;
    if (count == -FI_EAVAIL) {
        fi_cq_err_entry error{};
        if (fi_cq_readerr(completions_.get(), &error, 0) == 1 && error.op_context) complete(error.op_context, 0, true);
        return;
    }
    library_.check(count, "fi_cq_read");
    for (const auto& entry : std::span(entries).first(count)) complete(entry.op_context, entry.len, false);
}

void Wire::complete(void* context, std::size_t length, bool failed) {
    Slot* slot = static_cast<Slot*>(context);
    if (!slot->receives) {
        free_send_slots_.push_back(slot);
        --sends_in_flight_;
        if (failed) unreachable_.push_back(slot->peer);
    } else if (failed || length < sizeof(Label) || slot->label.sender >= peers_.size()) {
        // The sender is gone, which the job notices by itself.
        unposted_receive_slots_.push_back(slot);
    } else {
        slot->length = length - sizeof(Label);
        order_.add(slot->label.sender, slot->label.sequence, slot,
                   [&](Slot* in_turn) { received_.push_back(in_turn); });
    }
}

std::unique_ptr<Wire> open_wire(const Libfabric& library, std::vector<ProviderInfo> providers) {
    std::string first_failure;
    for (ProviderInfo& provider : providers) {
        const std::string name = fmt::format("{} on {}", provider->fabric_attr->prov_name, provider->domain_attr->name);
        try {
            return std::make_unique<Wire>(library, std::move(provider));
        } catch (const std::runtime_error& error) {
            if (first_failure.empty()) first_failure = fmt::format("{}: {}", name, error.what());
        }
    }
    throw std::runtime_error("no libfabric provider opens; the best is " + first_failure);
}

std::unique_ptr<Wire> open_wire(const FabricOptions& options) {
    const Libfabric library;
    return open_wire(library, find_providers(library, options));
}

}  // namespace fmsim::fm::gm
