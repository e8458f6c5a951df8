#include "scenarios/results/scratch.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "scenarios/results/output_file.h"

namespace fmsim::scenarios {

constexpr std::size_t most_in_memory = std::size_t{2} << 20;

Scratch::Extent Scratch::append(std::span<const std::byte> bytes) {
    if (latest_.size() + bytes.size() > most_in_memory) write_out();
    const Extent extent{in_file_ + latest_.size(), bytes.size()};
    latest_.insert(latest_.end(), bytes.begin(), bytes.end());
    return extent;
}

void Scratch::write_out() {
    if (!file_) {
        std::error_code missing;
        if (folder_.empty()) folder_ = std::filesystem::temp_directory_path(missing);
        std::string name = folder_ / "fmsim-scratch-XXXXXX";
        file_ = fm::Descriptor(missing ? -1 : ::mkostemp(name.data(), O_CLOEXEC));
        if (!file_) return;
        ::unlink(name.c_str());
    }
    if (!write_all(file_.get(), latest_))
        throw std::system_error(errno, std::generic_category(), "cannot write in " + folder_.string());
    in_file_ += latest_.size();
    latest_.clear();
}

void Scratch::read(std::uint64_t at, std::span<std::byte> into) const {
    if (at >= in_file_) {
        std::ranges::copy(std::span(latest_).subspan(at - in_file_, into.size()), into.begin());
    } else if (!read_all(file_.get(), at, into)) {
        throw std::system_error(errno, std::generic_category(), "cannot read back from " + folder_.string());
    }
}

sim::Bytes Scratch::read(Extent extent) const {
    sim::Bytes bytes(extent.bytes);
    read(extent.at, bytes);
    return bytes;
}

}  // namespace fmsim::scenarios
