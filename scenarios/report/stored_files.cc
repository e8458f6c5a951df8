#include "scenarios/report/stored_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "scenarios/text/units.h"

namespace fmsim::scenarios {

namespace fs = std::filesystem;

void require_rows(const fs::path& file, std::size_t found, std::uint64_t expected) {
    if (found == expected) return;
    throw InputError({file.string()},
                     fmt::format("the file has {}, but the run wrote {}", counted(found, "row"), expected));
}

std::uint64_t count_in(const StoredSummary::Figures& figures, std::string_view key) {
    return static_cast<std::uint64_t>(std::clamp(to_number(figure(figures, key)).value_or(0), 0.0, 1e18));
}

double simulated_ns(const StoredSummary& summary) {
    return std::clamp(to_number(figure(summary.outcome, "simulated_ns")).value_or(0), 0.0, 9e15);
}

void require_whole_series(const fs::path& folder, const StoredSummary& summary, const char* name) {
    const fs::path path = folder / name;
    if (!fs::exists(path)) {
        if (std::ranges::count(summary.files, name) == 0) return;
        throw InputError({path.string()}, "the file is missing, but the run wrote it");
    }
    const std::uintmax_t size = fs::file_size(path);
    if (const std::uint64_t written = count_in(summary.series_bytes, name); size < written) {
        throw InputError({path.string()}, fmt::format("the file is cut short: it has {}, but the run wrote {}",
                                                      counted(size, "byte"), counted(written, "byte")));
    }
    std::ifstream file(path, std::ios::binary);
    if (file && file.seekg(-1, std::ios::end).get() != '\n')
        throw InputError({path.string()}, "the file is cut short: its last row has no end");
}

}  // namespace fmsim::scenarios
