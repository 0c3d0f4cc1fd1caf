// weft-compare: one server, the same loads, with stealing off and on.
#include "compare/program.hpp"

int main(int argc, char** argv) {
  return weft::compare::run_program(argc, argv, {});
}
