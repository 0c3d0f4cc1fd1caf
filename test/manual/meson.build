# The manual's programs are compiled from the manual itself. ../apps/manual_test.cpp runs them.
extract_example = find_program('../support/extract-example')
docs = meson.project_source_root() / 'docs'

# These pages open with a few statements. They all go into one program, which compiles much faster
# than one for each page would.
opening_pages = []
foreach page : ['architecture', 'coming-from', 'fibers', 'files', 'groups', 'http', 'http-client',
                'mobile-code', 'network', 'operations', 'partitions', 'runtime', 'shards',
                'stealing', 'synchronisation']
  opening_pages += docs / page + '.md'
endforeach
if nghttp2.found()
  opening_pages += docs / 'grpc.md'
endif
example_sources = {
  'openings': custom_target(input: opening_pages, output: 'openings.cpp', capture: true,
                            command: [extract_example, '--openings', '@INPUT@']),
}

# These blocks are whole programs.
foreach name, block : {
  'readme-example': [meson.project_source_root() / 'README.md', '1'],
  'simulation-example': [docs / 'simulation.md', '1'],
  'tutorial-1': [docs / 'tutorial.md', '1'],
  'tutorial-2': [docs / 'tutorial.md', '2'],
  'tutorial-3': [docs / 'tutorial.md', '3'],
  'tutorial-4': [docs / 'tutorial.md', '4'],
  'tutorial-5': [docs / 'tutorial.md', '5'],
  'compare-example': [docs / 'compare.md', '1'],
}
  example_sources += {
    name: custom_target(input: block[0], output: name + '.cpp', capture: true,
                        command: [extract_example, '@INPUT@', block[1]]),
  }
endforeach

hiredis = dependency('hiredis', required: false, include_type: 'system')
if hiredis.found()
  example_sources += {
    'hiredis-example': custom_target(input: docs / 'c-libraries.md', output: 'hiredis-example.cpp',
                                     capture: true, command: [extract_example, '@INPUT@', '1']),
  }
endif

examples = []
foreach name, source : example_sources
  examples += executable(name, source, dependencies: [weft_dep, compare_dep, hiredis],
                         override_options: test_options)
endforeach
