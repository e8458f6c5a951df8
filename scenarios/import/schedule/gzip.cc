#include "scenarios/import/schedule/gzip.h"

#include <fmt/format.h>

#include <array>
#include <memory>

#define ZLIB_CONST
#include <zlib.h>

#include "scenarios/text/files.h"

namespace fmsim::scenarios {

std::string_view unpacked(const ScheduleFile& file, std::string& storage) {
    // The third byte names the method. Without it, a Chakra file whose first message has 31 bytes could look alike.
    if (!file.bytes.starts_with("\x1f\x8b\x08")) return file.bytes;
    constexpr int gzip_only = 16;
    z_stream stream{};
    if (inflateInit2(&stream, gzip_only + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
    stream.next_in = reinterpret_cast<const Bytef*>(file.bytes.data());
    stream.avail_in = static_cast<uInt>(file.bytes.size());
    storage.clear();
    std::array<char, 65536> block{};
    for (;;) {
        stream.next_out = reinterpret_cast<Bytef*>(block.data());
        stream.avail_out = block.size();
        const int status = inflate(&stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END) {
            throw InputError({file.path},
                             fmt::format("at byte {}: the gzip data {}", file.bytes.size() - stream.avail_in,
                                         stream.msg ? fmt::format("is damaged: {}", stream.msg) : "is cut short"));
        }
        const std::size_t count = block.size() - stream.avail_out;
        if (storage.size() + count > max_input_bytes) {
            throw InputError({file.path},
                             fmt::format("the file unpacks to more than the limit of {} MiB", max_input_bytes >> 20));
        }
        storage.append(block.data(), count);
        if (status != Z_STREAM_END) continue;
        if (stream.avail_in == 0) return storage;
        inflateReset(&stream);  // Several archives in a row are one file.
    }
}

}  // namespace fmsim::scenarios
