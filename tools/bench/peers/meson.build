# tools/bench/build-peers builds these, through the target "bench-peers".
ring_dep = dependency('liburing', include_type: 'system')
context_dep = dependency('boost', modules: ['context'], include_type: 'system')
boost_fiber_dep = dependency('boost', modules: ['fiber', 'context'], include_type: 'system',
                             required: false)
grpc_dep = dependency('grpc++', method: 'pkg-config', include_type: 'system', required: false)

cpp_peers = [
  executable('bare-limits', 'limits.cpp', build_by_default: false,
             dependencies: [weft_dep, tools_common_dep, context_dep]),
  executable('ring-echo', 'ring_echo.cpp', build_by_default: false,
             dependencies: public_dependencies + [ring_dep],
             cpp_args: '-DWEFT_LIBURING_VERSION="@0@"'.format(ring_dep.version())),
]
if boost_fiber_dep.found()
  cpp_peers += executable('boost-fiber', 'boost_fiber.cpp', build_by_default: false,
                          dependencies: [weft_dep, tools_common_dep, boost_fiber_dep])
endif
if grpc_dep.found()
  cpp_peers += executable('grpc-echo', 'grpc_echo.cpp', build_by_default: false,
                          dependencies: grpc_dep)
endif
alias_target('bench-peers', cpp_peers)
