#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <cstdlib>

int main(int argc, char** argv) {
  // The tests choose their own settings, and pass their environment on to the programs.
  for (const char* variable :
       {"WEFT_CORES", "WEFT_STEAL", "WEFT_BACKEND", "WEFT_CHAOS", "WEFT_CPUS", "WEFT_ADMIN"}) {
    ::unsetenv(variable);  // NOLINT(concurrency-mt-unsafe): there is one thread yet
  }
  return Catch::Session().run(argc, argv);
}
