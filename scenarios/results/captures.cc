#include "scenarios/results/captures.h"

#include <fmt/format.h>

#include <boost/endian/buffers.hpp>
#include <set>

#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

void put_words(std::string& out, std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) {
        const boost::endian::little_uint32_buf_t bytes(static_cast<std::uint32_t>(word));
        out.append(reinterpret_cast<const char*>(bytes.data()), sizeof bytes);
    }
}

void put_file_header(std::string& out) {
    constexpr std::uint32_t nanosecond_magic = 0xa1b23c4d, version_2_4 = 0x00040002, snap_length = 65535, raw_ip = 101;
    put_words(out, {nanosecond_magic, version_2_4, 0, 0, snap_length, raw_ip});
}

std::string stem_of(const Scenario& scenario, models::LinkId link) {
    if (const auto named = scenario.link_names.find(link); named != scenario.link_names.end()) {
        return safe_file_name(named->second);
    }
    const models::LinkSpec& ends = scenario.spec.links[link];
    return safe_file_name(scenario.node_names[ends.a]) + '-' + safe_file_name(scenario.node_names[ends.b]);
}

}  // namespace

CaptureFiles::CaptureFiles(const std::filesystem::path& folder, const Scenario& scenario,
                           const models::Registry& registry)
    : spec_(scenario.spec) {
    if (spec_.record.captures.empty()) return;
    for (const models::TransportSpec& transport : spec_.transports) transports_.emplace_back(registry, transport);
    std::set<std::string> taken;  // In lower case, since the folder may be copied to where case does not count.
    for (const models::LinkId link : std::set(spec_.record.captures.begin(), spec_.record.captures.end())) {
        std::string stem = stem_of(scenario, link);
        while (!taken.insert(lower_case(stem)).second) stem += fmt::format("-{}", link);
        put_file_header(files_.try_emplace(link, folder / (stem + ".pcap")).first->second.buffer());
    }
}

std::string CaptureFiles::bytes_of(const models::CapturedPacket& captured) const {
    const models::Packet& packet = captured.packet;
    if (captured.transport < transports_.size())
        return transports_[captured.transport].model->capture(packet, captured.message);
    // Nothing is kept of a message that was not planned.
    if (packet.connection >= spec_.flows.connections()) return models::as_datagram(packet);
    const models::FlowSpec flow = spec_.flows[spec_.flows.flow_on(packet.connection)];
    return transports_[flow.transport].model->capture(packet, {flow.bytes});
}

void CaptureFiles::add(const models::CapturedPacket& packet) {
    OutputFile& file = files_.at(packet.port / 2);
    const std::string bytes = bytes_of(packet);
    const std::uint64_t nanoseconds = packet.time.count() / 1000;
    put_words(file.buffer(), {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000, bytes.size(), bytes.size()});
    file.buffer() += bytes;
    file.write_if_full();
}

void CaptureFiles::close() {
    for (auto& [link, file] : files_) file.flush();
}

}  // namespace fmsim::scenarios
