// weft-gateway: an API gateway that limits each tenant's rate, and passes the requests on.
#include "program.hpp"

int main(int argc, char** argv) {
  gateway::program chosen;
  return weft::run(chosen.options, argc, argv, [&] { chosen.serve(); });
}
