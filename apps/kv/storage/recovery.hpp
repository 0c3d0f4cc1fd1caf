// Loading the keys from the log.
#pragma once

#include <weft/fs/append_log.hpp>
#include <weft/reactor/sharded.hpp>
#include "kv/keys/shard.hpp"
#include "kv/storage/record.hpp"

#include <filesystem>

namespace weft::kv {

/// Opens the folder's log and puts its keys into `shards`. `latest` gets the highest serial number
/// and time in it. Throws, with a message for the operator, if it cannot.
fs::append_log recover(sharded<shard>& shards, const std::filesystem::path& folder,
                       record_stamp& latest);

}  // namespace weft::kv
