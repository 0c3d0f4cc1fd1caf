// The drivers that talk to the kernel. Each must be made on the thread that will own it.
#pragma once

#include <weft/reactor/config.hpp>
#include "reactor/src/io/driver.hpp"

#include <memory>
#include <stdexcept>

namespace weft::detail {

/// Thrown when io_uring cannot be used. Its message names the cause.
struct uring_unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::unique_ptr<driver> make_uring_driver(const config& settings);
std::unique_ptr<driver> make_epoll_driver(const config& settings);

}  // namespace weft::detail
