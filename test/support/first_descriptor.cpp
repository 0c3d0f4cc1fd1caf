// A program that opens a file before it starts weft, and exits with that descriptor's number.
#include <weft/reactor/run.hpp>

#include <fcntl.h>

int main(int argc, char** argv) {
  const int first = ::open("/", O_RDONLY | O_CLOEXEC);
  return weft::run(argc, argv, [first] { return first; });
}
