// A library for the tests to load and unload.

/// Returns an address in the middle of this library's code, to be left lying on a stack.
extern "C" const void* address_in_loadable() {
  const auto inner = []() __attribute__((noinline)) { return __builtin_return_address(0); };
  const void* const address = inner();
  asm volatile("");  // keeps the call from becoming a jump
  return address;
}
