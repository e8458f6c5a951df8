#include "models/core/extension.h"

#include <cstring>

namespace fmsim::models {
namespace {

struct Sizes {
    std::uint32_t hops;
    std::uint8_t introduction, options, stamp, label;
};

}  // namespace

void Extension::append_to(sim::Bytes& batch) const {
    const auto append = [&](const void* from, std::size_t bytes) {
        batch.insert(batch.end(), static_cast<const std::byte*>(from), static_cast<const std::byte*>(from) + bytes);
    };
    const Sizes sizes{static_cast<std::uint32_t>(hops.size()),
                      static_cast<std::uint8_t>(introduction.bytes ? sizeof introduction : 0),
                      static_cast<std::uint8_t>(options.size), static_cast<std::uint8_t>(stamp.size),
                      static_cast<std::uint8_t>(label.bytes ? sizeof label : 0)};
    append(&sizes, sizeof sizes);
    append(hops.data(), hops.size() * sizeof(HopRecord));
    append(&introduction, sizes.introduction);
    append(&label, sizes.label);
    append(options.bytes.data(), sizes.options);
    append(stamp.bytes.data(), sizes.stamp);
}

std::span<const std::byte> Extension::read_from(std::span<const std::byte> bytes) {
    const auto read = [&](void* to, std::size_t count) {
        if (count > bytes.size()) throw DamagedBatch();
        if (count) std::memcpy(to, bytes.data(), count);
        bytes = bytes.subspan(count);
    };
    Sizes sizes{};
    read(&sizes, sizeof sizes);
    if (sizes.hops > bytes.size() / sizeof(HopRecord) || sizes.introduction > sizeof introduction ||
        sizes.options > options.bytes.size() || sizes.stamp > stamp.bytes.size() || sizes.label > sizeof label) {
        throw DamagedBatch();
    }
    hops.resize(sizes.hops);
    read(hops.data(), hops.size() * sizeof(HopRecord));
    read(&introduction, sizes.introduction);
    read(&label, sizes.label);
    read(options.bytes.data(), options.size = sizes.options);
    read(stamp.bytes.data(), stamp.size = sizes.stamp);
    return bytes;
}

void Extension::fields(Fields& field) {
    field("hops", hops);
    for (const HopRecord& hop : hops) field.require(hop.rate != BitRate{} && hop.time >= Time{});
    field("message_bytes", introduction.bytes);
    if (introduction.bytes) field("introduction", introduction);
    field("labelled_bytes", label.bytes);
    if (label.bytes) field("label", label);
    field.require(label.bytes == 0 || label.is_possible());
    field("options", options);
    field("stamp", stamp);
}

}  // namespace fmsim::models
