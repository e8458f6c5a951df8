#pragma once

#include <string>

namespace fmsim::test {

/// Says that the running test case leaves out all or part of its checks, which `./dev test` lists at its end. The
/// caller then returns, as in: if (!has_tshark) return skip("tshark is not installed");
void skip(const std::string& reason);

}  // namespace fmsim::test
