#define CATCH_CONFIG_RUNNER
#include <iostream>

#include "tests/support/catch.h"
#include "tests/support/skip.h"

// Catch2 2 has no skipping, and ctest knows only of whole programs. `dev` looks for this line in ctest's log.
void fmsim::test::skip(const std::string& reason) {
    std::cout << "\nskipped: " << Catch::getResultCapture().getCurrentTestName() << ": " << reason << std::endl;
}

int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
