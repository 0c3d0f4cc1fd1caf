// Arms that are a program which measures itself, and prints a "NAME VALUE" line for each figure.
#pragma once

#include "row.hpp"
#include "workbench.hpp"

namespace weft::bench {

/// `weft-bench --work WORK`, with pinned fibers and stealing off.
measurement pinned_work(const std::string& work, unsigned cores = 1);

/// The same with mobile fibers and stealing on, on two cores.
measurement mobile_work(const std::string& work);

/// The same for a long sample, in any mode.
measurement long_mobile_work(const std::string& work, steal_mode steal);

/// `weft-bench --work WORK --file PATH` for a long sample, with a scratch file of 256 MiB.
measurement file_work(const std::string& work);

/// `PEER WORK MILLISECONDS`.
measurement peer_work(const program& peer, const std::string& work, unsigned cpus = 1);

/// Unavailable unless the machine has that much memory to spare.
measurement needing_memory(unsigned gibibytes, measurement inner);

/// Random direct reads of that scratch file.
figures fio_reads(workbench& bench);

}  // namespace weft::bench
