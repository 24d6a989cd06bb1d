# What makes a release build quick. The other build types compile file by file, which shows a missing #include.

if(NOT DEFINED CMAKE_UNITY_BUILD AND CMAKE_BUILD_TYPE STREQUAL "Release")
    set(CMAKE_UNITY_BUILD ON)
endif()

# Compiles neighbouring files together, so that they share the work on headers and templates. Their file-local
# names must therefore differ. An edit recompiles a whole unit, so it holds a few small folders or a part of a large
# one. Units end with folders, so that a new file seldom changes any but its own.
function(torch_env_group_by_folder target)
    if(NOT CMAKE_UNITY_BUILD OR DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
        return()
    endif()
    # Fewer garbage collections, for about a hundred megabytes more.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
    set(most_bytes 80000)  # about 15 seconds of gcc
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        get_filename_component(source ${source} ABSOLUTE)
        get_filename_component(folder ${source} DIRECTORY)
        file(SIZE ${source} size)
        math(EXPR bytes_of_${folder} "${bytes_of_${folder}} + ${size}")
        list(APPEND sources_of_${folder} ${source})
        list(APPEND folders ${folder})
    endforeach()
    list(REMOVE_DUPLICATES folders)
    set(filled ${most_bytes})
    foreach(folder IN LISTS folders)
        math(EXPR filled "${filled} + ${bytes_of_${folder}}")
        if(filled GREATER most_bytes)
            get_filename_component(unit ${folder} NAME)
            set(filled ${bytes_of_${folder}})
        endif()
        set(before 0)
        foreach(source IN LISTS sources_of_${folder})
            math(EXPR part "${before} * (${bytes_of_${folder}} / ${most_bytes} + 1) / ${bytes_of_${folder}}")
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit}_${part})
            file(SIZE ${source} size)
            math(EXPR before "${before} + ${size}")
        endforeach()
    endforeach()
endfunction()

# Precompiles the libraries' headers that most units need, and any others that are given.
function(torch_env_precompile target)
    if(CMAKE_UNITY_BUILD)
        target_precompile_headers(${target} PRIVATE <algorithm> <functional> <map> <memory> <optional> <set> <string>
                                  <vector> <fmt/core.h> <nlohmann/json.hpp> <tl/expected.hpp> ${ARGN})
    endif()
endfunction()
