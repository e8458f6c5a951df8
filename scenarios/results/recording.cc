#include "scenarios/results/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <fstream>
#include <random>

#include "scenarios/results/captures.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"
#include "scenarios/results/tables.h"

namespace fmsim::scenarios {

// Part of a checkpoint, which only the release that wrote it reads beyond its head.
void fields(auto& io, MaybeConst<models::PortSample> auto& s) {
    io(s.time, s.port, s.queue_packets, s.queue_bytes, s.sent_bytes, s.drops, s.marks, s.unsent_picobits, s.paused);
    io(s.capacity, s.queueing_delay);
}
void fields(auto& io, MaybeConst<models::FlowSample> auto& s) {
    io(s.time, s.flow, s.window_bytes, s.pacing_rate, s.rtt, s.acked_bytes);
}
void fields(auto& io, MaybeConst<models::CapturedPacket> auto& p) {
    auto& header = p.packet;
    io(p.time, p.port, header.connection, header.source, header.destination, header.tag, header.sent_at,
       header.sequence, header.entropy, header.bytes, header.kind, header.flags);
    io(p.transport, p.message.bytes, p.message.first_packet, p.message.first_byte, p.message.ordinal);
}
void fields(auto& io, MaybeConst<models::Observations> auto& o) { io(o.ports, o.flows, o.packets); }

namespace {

std::filesystem::path path_of(const std::filesystem::path& folder, const RecordingMark& mark) {
    return folder / fmt::format("{}{:08x}{}", file_names::recording_prefix, mark.id, file_names::recording_suffix);
}

}  // namespace

bool records_anything(const models::RecordSpec& record) {
    return !record.ports.empty() || !record.flows.empty() || !record.captures.empty();
}

sim::Bytes encode_observations(const models::Observations& observations) { return encode(observations); }

void decode_observations(std::span<const std::byte> block, models::Observations& observations) {
    decode(block, observations);
}

models::Observations gather_observations(models::Observations own, sim::Team& team) {
    if (team.rank() != 0) {
        team.gather(encode(own));
        return {};
    }
    const std::vector<sim::Bytes> blocks = team.gather({});
    for (const sim::Bytes& block : std::span(blocks).subspan(1)) decode(block, own);
    return own;
}

/// The file is a row of blocks, each after its length in 8 bytes, least significant first.
void Recording::read_blocks(auto use) const {
    const auto damaged = [&](std::string_view how) {
        return Damaged(fmt::format("its recording, {}, {}", path_.filename().string(), how));
    };
    if (mark_.bytes == 0) return;
    std::error_code missing;
    if (std::filesystem::file_size(path_, missing) < mark_.bytes || missing) throw damaged("is missing or cut short");

    std::ifstream file(path_, std::ios::binary);
    sim::Bytes block;
    Checksum sum = {};
    for (std::uint64_t left = mark_.bytes; left > 0; left -= sizeof left + block.size()) {
        std::uint64_t length = 0;
        file.read(reinterpret_cast<char*>(&length), sizeof length);
        boost::endian::little_to_native_inplace(length);
        if (left < sizeof length || length > left - sizeof length) throw damaged("has changed");
        block.resize(length);
        file.read(reinterpret_cast<char*>(block.data()), std::ssize(block));
        if (!file) throw damaged("cannot be read");
        sum = checksum(block, sum);
        use(block);
    }
    if (sum != mark_.sum) throw damaged("has changed");
}

Recording::Recording(const std::filesystem::path& folder)
    : mark_{std::random_device()()}, path_(path_of(folder, mark_)) {}

Recording::Recording(const std::filesystem::path& folder, const RecordingMark& mark)
    : mark_(mark), path_(path_of(folder, mark)) {
    read_blocks([](const sim::Bytes&) {});
    if (std::filesystem::exists(path_)) std::filesystem::resize_file(path_, mark_.bytes);
}

void Recording::append(models::Observations observations) {
    if (observations.ports.empty() && observations.flows.empty() && observations.packets.empty()) return;
    std::ranges::sort(observations.ports, {}, [](const auto& sample) { return std::pair(sample.time, sample.port); });
    std::ranges::sort(observations.flows, {}, [](const auto& sample) { return std::pair(sample.time, sample.flow); });
    std::ranges::sort(observations.packets, {}, [](const auto& packet) { return std::pair(packet.time, packet.port); });

    const sim::Bytes block = encode(observations);
    const std::uint64_t length = boost::endian::native_to_little(std::uint64_t{block.size()});
    append_to_file(path_, {std::as_bytes(std::span(&length, 1)), block});
    mark_.bytes += sizeof length + block.size();
    mark_.sum = checksum(block, mark_.sum);
}

void Recording::sync() const {
    if (mark_.bytes > 0) sync_to_disk(path_);
}

void Recording::write_files(const std::filesystem::path& folder, const Scenario& scenario,
                            const models::Registry& registry, sim::Time end) const {
    SeriesFiles series(folder, scenario);
    CaptureFiles captures(folder, scenario, registry);
    const auto add_all = [end](auto& files, const auto& items) {
        for (const auto& item : items) {
            if (item.time <= end) files.add(item);
        }
    };
    read_blocks([&](const sim::Bytes& block) {
        models::Observations observations;
        decode(block, observations);
        add_all(series, observations.ports);
        add_all(series, observations.flows);
        add_all(captures, observations.packets);
    });
    series.close();
    captures.close();
}

}  // namespace fmsim::scenarios
