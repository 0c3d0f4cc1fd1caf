// These are the parts of Relacy that the check uses. Its main header is left out, because that one
// turns `new`, `delete` and the names of the memory orders into macros.
#pragma once

#include <relacy/base.hpp>
#include <relacy/context.hpp>

#include <relacy/atomic.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/stdlib/semaphore.hpp>
#include <relacy/test_suite.hpp>
#include <relacy/var.hpp>
