# Provides a package for the tests or the benchmark: an installed copy, else conda-forge's where a client for it is
# present, else a pinned download. Whatever is fetched stays in the build directory.
include(FetchContent)

function(axisfold_provide package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VERSION;CONDA;GIT;TAG" "")
  set(prefix ${PROJECT_BINARY_DIR}/_conda/${package})
  find_package(${package} ${arg_VERSION} CONFIG QUIET PATHS ${prefix})

  find_program(AXISFOLD_CONDA_CLIENT NAMES micromamba mamba conda)
  if(NOT ${package}_FOUND AND AXISFOLD_CONDA_CLIENT)
    message(STATUS "Installing ${arg_CONDA} from conda-forge")
    # Without its dependencies, whose C++ runtime would shadow the compiler's own.
    execute_process(COMMAND ${AXISFOLD_CONDA_CLIENT} create --yes --quiet --no-deps --prefix ${prefix}
                            --override-channels --channel conda-forge ${arg_CONDA})
    find_package(${package} ${arg_VERSION} CONFIG QUIET PATHS ${prefix})
  endif()

  if(NOT ${package}_FOUND)
    message(STATUS "Downloading ${package} ${arg_TAG}")
    FetchContent_Declare(${package} GIT_REPOSITORY ${arg_GIT} GIT_TAG ${arg_TAG} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()
