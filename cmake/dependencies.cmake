# Provides a package for the tests or the benchmark: an installed copy, else conda-forge's where a client for it is
# present, else a pinned download. Whatever is fetched stays in the build directory.
include(FetchContent)

find_program(AXISFOLD_CONDA_CLIENT NAMES micromamba mamba conda)

function(axisfold_install_from_conda specification prefix)
  message(STATUS "Installing ${specification} from conda-forge")
  # Without its dependencies, whose C++ runtime would shadow the compiler's own.
  execute_process(COMMAND ${AXISFOLD_CONDA_CLIENT} create --yes --quiet --no-deps --prefix ${prefix}
                          --override-channels --channel conda-forge ${specification})
endfunction()

function(axisfold_provide package)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "VERSION;CONDA;GIT;TAG" "")
  set(prefix ${PROJECT_BINARY_DIR}/_conda/${package})
  find_package(${package} ${arg_VERSION} CONFIG QUIET PATHS ${prefix})
  if(NOT ${package}_FOUND AND AXISFOLD_CONDA_CLIENT)
    axisfold_install_from_conda(${arg_CONDA} ${prefix})
    find_package(${package} ${arg_VERSION} CONFIG QUIET PATHS ${prefix})
  endif()

  if(NOT ${package}_FOUND)
    message(STATUS "Downloading ${package} ${arg_TAG}")
    FetchContent_Declare(${package} GIT_REPOSITORY ${arg_GIT} GIT_TAG ${arg_TAG} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${package})
  endif()
endfunction()

# Defines the target axisfold_nccl if NCCL is installed, or with `fetches`, if conda-forge can supply it. It takes too
# long to build from source.
function(axisfold_find_nccl fetches)
  set(prefix ${PROJECT_BINARY_DIR}/_conda/nccl)
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} PATHS ${prefix}/lib)
  if(NOT NCCL_LIBRARY AND fetches AND AXISFOLD_CONDA_CLIENT)
    axisfold_install_from_conda(nccl=2.26.5 ${prefix})  # Later builds need a newer C++ runtime than g++ 12's.
    find_library(NCCL_LIBRARY nccl PATHS ${prefix}/lib)
  endif()
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} PATHS ${prefix}/include)
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    add_library(axisfold_nccl INTERFACE IMPORTED)
    target_include_directories(axisfold_nccl INTERFACE ${NCCL_INCLUDE_DIR})
    target_link_libraries(axisfold_nccl INTERFACE ${NCCL_LIBRARY})
  else()
    message(STATUS "NCCL was not found, so its example and its tests are left out")
  endif()
endfunction()
