#include "kv/commands/interpreter.hpp"

#include <fmt/core.h>

#include <utility>

namespace weft::kv {
namespace {

constexpr std::int64_t most_commands_at_once = 1024;

/// A word counts as its bytes and this much, which is about what its operation takes.
constexpr std::size_t word_overhead = 64;
constexpr std::size_t largest_transaction = std::size_t{512} << 20;

const command* find_command(std::string_view name) noexcept {
  for (const auto group : {string_commands, key_commands, connection_commands, server_commands}) {
    for (const command& each : group()) {
      if (is_word(name, each.name)) return &each;
    }
  }
  return nullptr;
}

std::size_t size_of(words arguments, std::size_t overhead) noexcept {
  std::size_t size = 0;
  for (const std::string_view each : arguments) size += each.size() + overhead;
  return size;
}

/// About the most that a command which `grows` can add to the keys' memory.
std::size_t growth_of(words arguments) noexcept {
  return size_of(arguments, tally::memory_for(0, 0));
}

}  // namespace

interpreter::interpreter(store& keys, statistics& counts, reply_buffer& out)
    : counts_(counts),
      commands_(keys, settings_, out),
      watched_(keys.shards()),
      transaction_claim_(keys.memory()),
      watch_claim_(keys.memory()),
      caller_{keys, counts, counts.client_came(), settings_, commands_},
      growth_(keys.memory()) {}

bool interpreter::full() const noexcept {
  return quits_ || added_ >= most_commands_at_once || commands_.full();
}

void interpreter::run() {
  run_pipeline();
  counts_.commands_done(std::exchange(added_, 0));
}

bool interpreter::run_pipeline(const watch_set* guard) {
  const bool all_done = commands_.run(guard);
  growth_.clear();
  if (!transaction_ || transaction_->spoiled) static_cast<void>(transaction_claim_.resize(0));
  return all_done;
}

void interpreter::add(words given, bool copy) {
  if (given.empty()) return;
  ++added_;
  const command* const what = look_up(given);
  if (what == nullptr) return;

  if (transaction_ && (what->run != nullptr || what->is == command::kind::unwatch)) {
    return enqueue(*transaction_, *what, given);
  }
  if (what->is == command::kind::grows && !take_room_for(growth_of(given))) {
    return caller_.error(out_of_memory);
  }
  if (copy && what->run != nullptr) {
    given = commands_.keep(std::vector<std::string>(given.begin(), given.end()));
  }
  dispatch(*what, given);
}

/// Takes the command's name off `given`. Refuses it, and gives null, if it is unknown or has the
/// wrong number of arguments.
const command* interpreter::look_up(words& given) {
  const command* found = find_command(given[0]);
  if (found == nullptr || found->name.find('|') != std::string_view::npos) {
    refuse_unknown(given);
    return nullptr;
  }
  given = given.subspan(1);
  if (found->is == command::kind::container && !given.empty()) {
    std::string container(found->name);
    found = find_command(fmt::format("{}|{}", container, given[0].substr(0, 128)));
    if (found == nullptr) {
      std::ranges::transform(container, container.begin(), [](char each) { return each & ~0x20; });
      refuse(fmt::format("ERR unknown subcommand '{}'. Try {} HELP.", shown(given[0]), container));
      return nullptr;
    }
    given = given.subspan(1);
  }
  if (given.size() >= found->fewest_arguments && given.size() <= found->most_arguments)
    return found;

  const std::string complaint = wrong_arity(found->name);
  if (found->is == command::kind::exec) {
    end_transaction();
    caller_.error("EXECABORT Transaction discarded because of: " + complaint.substr(4));
  } else {
    refuse(complaint);
  }
  return nullptr;
}

void interpreter::refuse(std::string_view message) {
  if (transaction_) transaction_ = transaction{.commands = {}, .spoiled = true};
  caller_.error(message);
}

void interpreter::refuse_unknown(words given) {
  // A web page can make a browser post to this port, with commands in the body.
  if (is_word(given[0], "post") || is_word(given[0], "host:")) {
    quits_ = true;
    return refuse("ERR this port does not speak HTTP");
  }
  constexpr std::size_t most_shown = 128;
  std::string listed;
  for (const std::string_view argument : given.subspan(1)) {
    if (listed.size() >= most_shown) break;
    listed += fmt::format("'{}' ", shown(argument, most_shown - listed.size()));
  }
  refuse(fmt::format("ERR unknown command '{}', with args beginning with: {}", shown(given[0]),
                     listed));
}

void interpreter::dispatch(const command& what, words arguments) {
  switch (what.is) {
    case command::kind::multi:
      if (transaction_) return caller_.error("ERR MULTI calls can not be nested");
      transaction_ = transaction{};
      break;
    case command::kind::exec: {
      std::optional<transaction> queued = std::exchange(transaction_, std::nullopt);
      if (!queued) return caller_.error("ERR EXEC without MULTI");
      execute(std::move(*queued));
      return end_transaction();
    }
    case command::kind::discard:
      if (!transaction_) return caller_.error("ERR DISCARD without MULTI");
      end_transaction();
      break;
    case command::kind::watch:
      if (transaction_) return caller_.error("ERR WATCH inside MULTI is not allowed");
      return watch_keys(arguments);
    case command::kind::unwatch:
      end_transaction();
      break;
    case command::kind::quit:
      quits_ = true;
      break;
    default:
      return what.run(caller_, arguments);
  }
  commands_.reply_now().ok();
}

void interpreter::watch_keys(words names) {
  // A client that missed the error would go on without the watch, so its connection is closed.
  if (!watch_claim_.resize(watched_.memory() + size_of(names, watch_set::key_overhead))) {
    quits_ = true;
    return caller_.error(out_of_memory);
  }
  run_pipeline();  // The watch begins after this client's own earlier writes.
  for (const std::string_view name : names) watched_.add(settings_.database, name);
  commands_.reply_now().ok();
}

bool interpreter::take_room_for(std::size_t growth) {
  if (growth_.add(growth)) return true;
  // The commands before it may free memory, or take less than they could.
  run_pipeline();
  return growth_.add(growth);
}

void interpreter::enqueue(transaction& open, const command& what, words arguments) {
  if (!open.spoiled) {
    const std::size_t operations = what.is == command::kind::everywhere
                                       ? std::size_t{2} * database_count * commands_.shard_count()
                                       : 1;
    open.size += operations * word_overhead + size_of(arguments, word_overhead);
    if (open.size > largest_transaction)
      return refuse("ERR the transaction is larger than 512 MiB");
    if (!transaction_claim_.resize(copies_of_a_command * open.size)) return refuse(out_of_memory);
    if (what.is == command::kind::grows) open.growth += growth_of(arguments);
    open.sets_up |= what.is == command::kind::sets_up;
    open.commands.push_back({&what, {arguments.begin(), arguments.end()}});
  }
  commands_.reply_now().status("QUEUED");
}

void interpreter::execute(transaction queued) {
  if (queued.spoiled) {
    return caller_.error("EXECABORT Transaction discarded because of previous errors.");
  }
  if (queued.growth > 0 && !take_room_for(queued.growth)) {
    return caller_.error(
        fmt::format("EXECABORT Transaction discarded because of: {}", out_of_memory));
  }

  // A transaction that may have to be undone here runs alone. Any other shares the pipeline's sync.
  const bool runs_alone = queued.sets_up || !watched_.empty();
  std::optional<client_settings> before;
  if (runs_alone) {
    commands_.run();
    before = settings_;
  }
  commands_.begin_transaction(queued.commands.size());
  for (transaction::queued& each : queued.commands) {
    if (each.what->is == command::kind::unwatch) {
      commands_.reply_now().ok();
    } else {
      each.what->run(caller_, commands_.keep(std::move(each.arguments)));
    }
  }
  commands_.end_transaction();
  if (before && !run_pipeline(watched_.empty() ? nullptr : &watched_))
    settings_ = std::move(*before);
}

void interpreter::end_transaction() noexcept {
  transaction_.reset();
  watched_.clear();
  static_cast<void>(watch_claim_.resize(0));
}

}  // namespace weft::kv
