// All of weft's public interface.
#pragma once

#include <weft/core/cancellation.hpp>
#include <weft/core/counters.hpp>
#include <weft/core/result.hpp>
#include <weft/core/spawn.hpp>
#include <weft/core/this_fiber.hpp>
#include <weft/core/time.hpp>
#include <weft/net/http/server.hpp>
#include <weft/net/listen_options.hpp>
#include <weft/net/serve.hpp>
#include <weft/reactor/run.hpp>
#include <weft/reactor/runtime.hpp>
#include <weft/reactor/shard_of.hpp>
#include <weft/reactor/sharded.hpp>
