json_dep = dependency('nlohmann_json', include_type: 'system')

subdir('common')
subdir('compare')
subdir('bench')
subdir('doctor')
subdir('soak')
