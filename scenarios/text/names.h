#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::scenarios {

/// A list of names in one buffer: a large fabric has too many for a string each.
class Names {
public:
    std::uint32_t size() const { return static_cast<std::uint32_t>(ends_.size()); }

    std::string_view operator[](std::uint32_t index) const {
        const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
        return std::string_view(text_).substr(begin, ends_[index] - begin);
    }

    void push_back(std::string_view name) {
        text_ += name;
        ends_.push_back(text_.size());
    }

    friend bool operator==(const Names&, const Names&) = default;

private:
    std::string text_;
    std::vector<std::size_t> ends_;
};

}  // namespace fmsim::scenarios
