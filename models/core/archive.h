#pragma once

#include <fmsim/models/model_type.h>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/team.h"

namespace fmsim::models {

/// State by named field: a field that is absent keeps its value, and one that is unknown is passed over.
/// The same calls write and read.
///
/// Format, little-endian: entries of (name number: 2 bytes, length: 4 bytes, content), where a group's content is
/// entries; then the names, each ended by a zero byte; then the length of the names in 4 bytes.
class Archive final : public Fields {
public:
    /// For writing.
    Archive() = default;
    /// For reading. Throws std::runtime_error, here or later, if the bytes are not an archive.
    explicit Archive(std::span<const std::byte> bytes);

    /// For a reader that finds a value impossible.
    [[noreturn]] static void refuse();

    bool reading() const override { return reading_; }
    std::size_t group_bytes() const override { return scope_.size(); }

    using Fields::operator();
    void operator()(const char* name, Time& value) { time(name, value); }
    /// `name` must be a literal, or live as long as the archive.
    void visit(const char* name, void* value, std::size_t bytes) override;

    /// Writes a group, or reads the next one of that name. Returns false if there is none to read.
    template <class Body>
    bool group(const char* name, Body body) {
        if (!reading_) {
            const std::size_t start = open(name);
            body();
            close(start);
            return true;
        }
        std::span<const std::byte> content;
        if (!find(name, content)) return false;
        within(content, body);
        return true;
    }

    /// Reads every group of that name.
    template <class Body>
    void each(const char* name, Body body) {
        std::span<const std::byte> content;
        for (std::size_t at = 0; scan(name, at, scope_.size(), content);) within(content, body);
    }

    template <class T, class Body>
    void list(const char* name, std::vector<T>& items, Body body) {
        if (reading_) {
            items.clear();
            each(name, [&] { body(items.emplace_back()); });
        } else {
            for (T& item : items) group(name, [&] { body(item); });
        }
    }

    /// A model's state under its name. Reading throws if another model or version wrote it.
    void model(const ModelType& type, const StateType& state_type, void* state);
    void model(const StatefulType& type, void* state) { model(type, type.state, state); }

    sim::Bytes finish();

private:
    void reject() const override { refuse(); }

    template <class Body>
    void within(std::span<const std::byte> content, Body& body) {
        const auto outer = std::exchange(scope_, content);
        const std::size_t outer_next = std::exchange(next_, 0);
        body();
        scope_ = outer;
        next_ = outer_next;
    }

    std::size_t open(const char* name);
    void close(std::size_t start);
    bool find(std::string_view name, std::span<const std::byte>& content);
    bool scan(std::string_view name, std::size_t& at, std::size_t end, std::span<const std::byte>& content) const;

    bool reading_ = false;
    std::vector<std::string_view> names_;

    sim::Bytes written_;
    std::unordered_map<const char*, std::uint16_t> numbers_;

    std::span<const std::byte> scope_;
    std::size_t next_ = 0;
};

}  // namespace fmsim::models
