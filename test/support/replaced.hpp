// For a test program that defines a library's function, in order to stand in front of it.
#pragma once

#include <dlfcn.h>

/// The definition that this program's own hides. Looking it up is not safe in a signal handler.
#define REPLACED(function) reinterpret_cast<decltype(&(function))>(::dlsym(RTLD_NEXT, #function))
