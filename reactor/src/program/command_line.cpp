#include <weft/reactor/command_line.hpp>

#include <weft/core/log.hpp>
#include <weft/core/spawn_options.hpp>
#include "core/src/observe/standard_error.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <span>
#include <stdexcept>
#include <vector>

namespace weft {
namespace {

std::string trimmed(std::string_view text) {
  return boost::trim_copy(std::string(text));
}

template <class Enum>
Enum one_of(std::string_view text, Enum first, Enum second, Enum third) {
  for (const Enum choice : {first, second, third}) {
    if (boost::iequals(trimmed(text), to_string(choice))) return choice;
  }
  throw std::invalid_argument(
      fmt::format("{}, {} or {}", to_string(first), to_string(second), to_string(third)));
}

bool truth_of(std::string_view text) {
  const auto is = [word = trimmed(text)](const char* other) { return boost::iequals(word, other); };
  if (is("1") || is("true") || is("on") || is("yes")) return true;
  if (is("0") || is("false") || is("off") || is("no")) return false;
  throw std::invalid_argument("1, true, on or yes, or 0, false, off or no");
}

log::level level_of(std::string_view text) {
  constexpr std::array names{"debug", "info", "warning", "error", "off"};
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (boost::iequals(trimmed(text), names[index])) return static_cast<log::level>(index);
  }
  throw std::invalid_argument("debug, info, warning, error or off");
}

}  // namespace

/// CLI11 splits the command line. Values are read here, so that a variable gets the same checks as
/// its flag and the message names whichever of the two was wrong.
struct command_line::parser {
  struct entry {
    std::string name;
    CLI::Option* option;
    reader read;
    const char* variable = nullptr;
    bool repeatable = false;
    bool given = false;
  };

  explicit parser(const std::string& description) : app(description) {
    app.option_defaults()->ignore_case()->take_last();
  }

  static void apply(entry& each) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing in weft changes the environment
    const char* const variable = each.variable != nullptr ? std::getenv(each.variable) : nullptr;
    const bool flagged = each.option->count() > 0;
    each.given = flagged || (variable != nullptr && !trimmed(variable).empty());
    if (!each.given) return;
    std::vector<std::string> texts = each.option->results();
    if (!flagged) texts.emplace_back(variable);
    for (const std::string& text : std::span(texts).last(each.repeatable ? texts.size() : 1)) {
      const std::string source = flagged ? each.name : each.variable;
      try {
        each.read(text);
      } catch (const unquoted_refusal& expected) {
        throw CLI::ValidationError(fmt::format("{} must be {}", source, expected.what()));
      } catch (const std::invalid_argument& expected) {
        throw CLI::ValidationError(
            fmt::format("{} must be {}, not \"{}\"", source, expected.what(), text));
      }
    }
  }

  CLI::App app;
  std::vector<entry> entries;
};

command_line::command_line(const std::string& description)
    : parser_(std::make_unique<parser>(description)) {
  const auto also_from = [this](const char* variable) {
    parser::entry& added = parser_->entries.back();
    added.variable = variable;
    added.option->description(fmt::format("{} [{}]", added.option->get_description(), variable));
  };
  parser_->app.set_version_flag("--version", fmt::format("weft {}", version()));

  option("--cores", settings.cores, "Cores to run on (default: all that are allowed)", 1,
         most_cores);
  also_from("WEFT_CORES");
  option(
      "--steal", "off|queue|on",
      [this](std::string_view text) {
        settings.steal = one_of(text, steal_mode::off, steal_mode::queue, steal_mode::on);
      },
      "Work stealing (default: off)");
  also_from("WEFT_STEAL");
  option(
      "--backend", "auto|uring|epoll",
      [this](std::string_view text) {
        settings.backend = one_of(text, backend::automatic, backend::uring, backend::epoll);
      },
      "I/O driver (default: auto)");
  also_from("WEFT_BACKEND");
  flag("--chaos", settings.chaos, "For tests: move mobile fibers at every chance");
  also_from("WEFT_CHAOS");

  // These options have a prefix, so that they take no name that a program may want for its own.
  option(
      "--weft-cpus", "LIST|all|none",
      [this](std::string_view text) {
        settings.pin_threads = boost::iequals(trimmed(text), "all");
        const bool listed = !settings.pin_threads && !boost::iequals(trimmed(text), "none");
        settings.cpus = listed ? cpu_list(text) : std::vector<unsigned>();
      },
      "Bind one core to each of these CPUs, such as 0-3,8 (default: none)");
  also_from("WEFT_CPUS");
  option(
      "--weft-stack-kib", "N",
      [this](std::string_view text) {
        const auto kib = whole_number(text, smallest_stack >> 10, largest_stack >> 10);
        settings.stack_size = static_cast<std::size_t>(kib) << 10;
      },
      "Size of a fiber's stack (default: 8192)");
  also_from("WEFT_STACK_KIB");
  option(
      "--weft-rescue-us", "N",
      [this](std::string_view text) {
        settings.rescue_after = std::chrono::microseconds(whole_number(text, 1, 1'000'000));
      },
      "Time after which --steal on counts a core as stuck (default: 100)");
  also_from("WEFT_RESCUE_US");
  option(
      "--weft-stall-ms", "N",
      [this](std::string_view text) {
        settings.stall_after = std::chrono::milliseconds(whole_number(text, 0, 3'600'000));
      },
      "Time after which a stuck core is reported; 0: never (default: 100)");
  also_from("WEFT_STALL_MS");
  option(
      "--weft-log", "LEVEL", [](std::string_view text) { log::set_level(level_of(text)); },
      "The lowest level to log: debug, info, warning, error or off (default: info)");
  also_from("WEFT_LOG");
  option(
      "--weft-metrics-file", "PATH", [this](std::string_view text) { metrics_file = text; },
      "Write the metrics here when the program stops");
  also_from("WEFT_METRICS_FILE");
  option(
      "--weft-admin", "ADDRESS",
      [this](std::string_view text) { admin.address = admin_address(text); },
      "Serve metrics, health and the steal mode here; a bare port means loopback (default: off)");
  also_from("WEFT_ADMIN");
  option(
      "--weft-admin-names", "NAME,...",
      [this](std::string_view text) {
        boost::split(admin.names, trimmed(text), boost::is_any_of(", "), boost::token_compress_on);
      },
      "Public host names that clients may use for the admin endpoint");
  also_from("WEFT_ADMIN_NAMES");
  option(
      "--weft-stop-delay-ms", "N",
      [this](std::string_view text) {
        stop_delay = std::chrono::milliseconds(whole_number(text, 0, 3'600'000));
      },
      "Time to serve on after a stop signal, while /readyz fails (default: 0)");
  also_from("WEFT_STOP_DELAY_MS");
}

command_line::~command_line() = default;

void command_line::flag(const std::string& name, bool& target, const std::string& help) {
  parser_->entries.push_back({name, parser_->app.add_flag(name)->description(help),
                              [&target](std::string_view text) { target = truth_of(text); }});
}

void command_line::option(const std::string& name, std::string& target, const std::string& help) {
  option(name, "TEXT", [&target](std::string_view text) { target = text; }, help);
}

void command_line::option(const std::string& name, const std::string& value_name, reader read,
                          const std::string& help) {
  parser_->entries.push_back(
      {name, parser_->app.add_option(name)->description(help)->type_name(value_name),
       std::move(read)});
}

void command_line::repeatable(const std::string& name, const std::string& value_name, reader read,
                              const std::string& help) {
  option(name, value_name, std::move(read), help);
  parser_->entries.back().repeatable = true;
}

std::int64_t command_line::whole_number(std::string_view text, std::int64_t lowest,
                                        std::int64_t highest) {
  const std::string digits = trimmed(text);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || *end != '\0' || number < lowest || number > highest) {
    throw std::invalid_argument(fmt::format("a whole number from {} to {}", lowest, highest));
  }
  return number;
}

std::vector<unsigned> command_line::cpu_list(std::string_view text) {
  constexpr std::int64_t highest_cpu = 8191;
  std::vector<std::string> ranges;
  boost::split(ranges, trimmed(text), boost::is_any_of(","));
  std::vector<unsigned> cpus;
  try {
    for (const std::string_view range : ranges) {
      const std::size_t dash = range.find('-');
      const std::int64_t first = whole_number(range.substr(0, dash), 0, highest_cpu);
      const std::int64_t last = dash == std::string_view::npos
                                    ? first
                                    : whole_number(range.substr(dash + 1), first, highest_cpu);
      for (std::int64_t cpu = first; cpu <= last; ++cpu) cpus.push_back(static_cast<unsigned>(cpu));
    }
  } catch (const std::invalid_argument&) {
    throw std::invalid_argument("all, none, or CPU numbers and ranges such as 0-3,8");
  }
  return cpus;
}

std::string command_line::admin_address(std::string_view text) {
  std::string address = trimmed(text);
  if (boost::iequals(address, "off") || boost::iequals(address, "none")) return {};
  if (boost::istarts_with(address, "unix:")) return address;
  if (boost::istarts_with(address, "http://")) {
    address =
        boost::trim_right_copy_if(address.substr(sizeof "http://" - 1), boost::is_any_of("/"));
  }
  if (address.find(':') == std::string::npos) address.insert(0, "127.0.0.1:");
  try {
    whole_number(address.substr(address.rfind(':') + 1), 0, 65535);
    // Some programs take ":9000" to mean loopback, and others every interface.
    if (!address.starts_with(':')) return address;
  } catch (const std::invalid_argument&) {
    // The message below covers this too.
  }
  throw std::invalid_argument("a port on loopback, an address like 0.0.0.0:9000, unix:PATH or off");
}

std::optional<int> command_line::parse(int argc, const char* const* argv) {
  if (argc > 0) {
    const std::string_view path = argv[0];
    parser_->app.name(std::string(path.substr(path.rfind('/') + 1)));
  }
  try {
    parser_->app.parse(argc, argv);
    for (parser::entry& each : parser_->entries) parser::apply(each);
    if (settings.cores == 0) settings.cores = static_cast<unsigned>(settings.cpus.size());
  } catch (const CLI::Success& request) {
    return parser_->app.exit(request);
  } catch (const CLI::Error& error) {
    complain(fmt::format("{} (see --help)", error.what()));
    return 2;
  }
  return std::nullopt;
}

bool command_line::given(std::string_view name) const {
  return std::ranges::any_of(parser_->entries,
                             [&](const auto& each) { return each.given && each.name == name; });
}

void command_line::complain(std::string_view message) const {
  std::string line(message);
  std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' '; }, ' ');
  detail::write_to_standard_error(fmt::format("{}: {}\n", parser_->app.get_name(), line));
}

}  // namespace weft
