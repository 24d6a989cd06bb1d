# What makes a release build quick. The other build types compile file by file, which shows a missing #include.

if(NOT DEFINED CMAKE_UNITY_BUILD AND CMAKE_BUILD_TYPE STREQUAL "Release")
    set(CMAKE_UNITY_BUILD ON)
endif()

# Compiles the files of a folder together, so that they share the work on headers and templates. Their file-local
# names must therefore differ. A large folder is cut into several units, since an edit recompiles a whole one.
function(torch_env_group_by_folder target)
    if(DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
        return()
    endif()
    set(most_bytes 64000)  # 10 to 15 seconds of gcc
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        get_filename_component(source ${source} ABSOLUTE)
        get_filename_component(folder ${source} DIRECTORY)
        get_filename_component(folder ${folder} NAME)
        math(EXPR part "(${bytes_of_${folder}} + 0) / ${most_bytes}")
        file(SIZE ${source} size)
        math(EXPR bytes_of_${folder} "${bytes_of_${folder}} + ${size}")
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
    endforeach()
endfunction()

# Precompiles the libraries' headers that most units need, and any others that are given.
function(torch_env_precompile target)
    if(CMAKE_UNITY_BUILD)
        target_precompile_headers(${target} PRIVATE <algorithm> <functional> <map> <memory> <optional> <set> <string>
                                  <vector> <fmt/core.h> <nlohmann/json.hpp> <tl/expected.hpp> ${ARGN})
    endif()
endfunction()
