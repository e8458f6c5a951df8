// The program that the messaging tests run as each rank.
#pragma once

#include <fmsim/fm/job.h>

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace fmsim::test {

using Case = void (*)(fm::Job&);

/// What every transport must pass, in the order of running.
std::vector<std::pair<std::string, Case>> contract_cases();
/// Jobs that go wrong, and other single scenes.
std::map<std::string, Case> scenes();

void busy_receivers(fm::Job& job);
void busy_clients(fm::Job& job);
void busy_senders(fm::Job& job);

inline void expect(bool holds, const char* claim, int line) {
    if (!holds) throw std::logic_error("line " + std::to_string(line) + ": expected " + claim);
}

}  // namespace fmsim::test

#define EXPECT(...) ::fmsim::test::expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
