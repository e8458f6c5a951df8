#include "scenarios/text/files.h"

#include <fmt/format.h>

#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "scenarios/text/strings.h"

namespace fmsim::scenarios {

std::string read_file(const std::filesystem::path& path, const Location& named_at, std::uint64_t limit_bytes) {
    const auto refusal = [&](std::string_view reason) {
        return InputError(named_at, fmt::format("cannot read {}: {}", path.string(), reason));
    };
    const auto too_large = [&] {
        return refusal(fmt::format("it is larger than the limit of {} MiB", limit_bytes >> 20));
    };
    const auto close = [](std::FILE* open) { std::fclose(open); };
    const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
    if (!file) throw refusal(std::strerror(errno));
    if (std::filesystem::is_character_file(path)) throw refusal("it is a device");

    // A pipe has no size until it ends.
    const std::uint64_t size = std::filesystem::is_regular_file(path) ? std::filesystem::file_size(path) : 0;
    if (size > limit_bytes) throw too_large();
    std::string bytes;
    bytes.reserve(size);
    char block[65536];
    while (const std::size_t count = std::fread(block, 1, sizeof block, file.get())) {
        if (bytes.size() + count > limit_bytes) throw too_large();
        bytes.append(block, count);
    }
    if (std::ferror(file.get())) throw refusal(std::strerror(errno));
    return bytes;
}

bool is_utf8(std::string_view bytes) {
    return boost::locale::conv::utf_to_utf<char>(bytes.data(), bytes.data() + bytes.size()) == bytes;
}

std::string utf8_or_latin1(std::string_view bytes) {
    if (is_utf8(bytes)) return std::string(bytes);
    std::u32string characters;
    for (const char byte : bytes) characters += static_cast<unsigned char>(byte);
    return boost::locale::conv::utf_to_utf<char>(characters);
}

std::string_view plain_text(const std::string& file, std::string_view bytes) {
    for (const std::string_view magic : {"\x1f\x8b", "BZh9", "PK\x03\x04",
                                         "\xfd"
                                         "7zXZ"}) {
        if (bytes.starts_with(magic))
            throw InputError({file, 1}, "the file is compressed; unpack it or save it as text");
    }
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
        throw InputError({file, 1}, "the file is in UTF-16; save it as UTF-8");
    }
    return without_byte_order_mark(bytes);
}

}  // namespace fmsim::scenarios
