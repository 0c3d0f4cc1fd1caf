// What nearly every test includes. Tests must still name what they use.
#include <fmt/core.h>

#if WEFT_CATCH2_MAJOR >= 3
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <random>
#include <ranges>
#include <thread>
#include <variant>
#include <vector>
