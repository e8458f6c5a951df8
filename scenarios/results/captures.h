#pragma once

#include <filesystem>
#include <map>

#include "models/connection/configured_transport.h"
#include "models/results.h"
#include "scenarios/load/scenario.h"
#include "scenarios/results/output_file.h"

namespace fmsim::scenarios {

/// A pcap file for each captured link, with both directions. Packets must come in time order.
class CaptureFiles {
public:
    CaptureFiles(const std::filesystem::path& folder, const Scenario& scenario, const models::Registry& registry);

    void add(const models::CapturedPacket& packet);
    void close();

private:
    std::string bytes_of(const models::CapturedPacket& captured) const;

    const models::NetworkSpec& spec_;
    std::vector<models::ConfiguredTransport> transports_;
    std::map<models::LinkId, OutputFile> files_;
};

}  // namespace fmsim::scenarios
