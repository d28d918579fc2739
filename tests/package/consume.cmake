# Builds and runs a consumer in a temporary directory, against a copy of CHECKOUT that it reaches by WAY.
function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${root} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

execute_process(COMMAND mktemp -d OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
foreach(part CMakeLists.txt LICENSE conanfile.py cmake include examples tests bench)
  file(COPY ${CHECKOUT}/${part} DESTINATION ${root}/source)
endforeach()
unset(ENV{CMAKE_BUILD_TYPE})  # A consumer checks that the package sets none.
unset(ENV{CUDAARCHS})  # And the example has to name its own.
set(configure ${CMAKE_COMMAND} -DCMAKE_CUDA_COMPILER=${NVCC})

if(WAY STREQUAL "find_package")
  run(${CMAKE_COMMAND} -S source -B installing -DAXISFOLD_BUILD_EXAMPLES=OFF -DCMAKE_INSTALL_INCLUDEDIR=inc)
  run(${CMAKE_COMMAND} --install installing --prefix ${root}/installed)
  # The package has to stand alone, and in any place.
  file(REMOVE_RECURSE ${root}/source/include ${root}/installing ${root}/inc)
  file(RENAME ${root}/installed ${root}/moved)
  run(${configure} -B build -S source/examples/consumer -DCMAKE_PREFIX_PATH=${root}/moved)
  run(${configure} -B mixed -S source/tests/package/mixed_languages -DCMAKE_PREFIX_PATH=${root}/moved
      -DCMAKE_CUDA_ARCHITECTURES=75)
  run(${CMAKE_COMMAND} --build mixed)
elseif(WAY STREQUAL "single_header")
  run(${CMAKE_COMMAND} -DOUTPUT=single/axisfold/argminmax.cuh -P source/cmake/single_header.cmake)  # The name that it includes.
  file(MAKE_DIRECTORY ${root}/build)
  run(${NVCC} -arch=sm_75 -Isingle source/examples/minimal.cu -o build/consumer)
elseif(WAY STREQUAL "conan")
  set(ENV{CONAN_HOME} ${root}/conan)
  run($ENV{AXISFOLD_CONAN} profile detect)
  run($ENV{AXISFOLD_CONAN} create source --no-remote)
  run($ENV{AXISFOLD_CONAN} install --requires=axisfold/[*] --no-remote --generator=CMakeDeps --output-folder=found)
  file(REMOVE_RECURSE ${root}/source/include)
  run(${configure} -B build -S source/examples/consumer -DCMAKE_PREFIX_PATH=${root}/found -DCMAKE_BUILD_TYPE=Release)
elseif(WAY STREQUAL "vcpkg")
  set(ENV{VCPKG_FORCE_SYSTEM_BINARIES} 1)
  run($ENV{AXISFOLD_VCPKG} install axisfold:x64-linux --overlay-ports=source/cmake/ports --binarysource=clear --disable-metrics
      --x-install-root=installed --x-buildtrees-root=trees --x-packages-root=packages --downloads-root=downloads)
  file(REMOVE_RECURSE ${root}/source/include)
  run(${configure} -B build -S source/examples/consumer -DCMAKE_PREFIX_PATH=${root}/installed/x64-linux)
else()
  if(WAY STREQUAL "FetchContent")
    run(git -C source init --quiet --initial-branch=main)
    run(git -C source add .)
    run(git -C source -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit --quiet -m Copy)
  endif()
  run(${configure} -B build -S source/tests/package/embedding -DWAY=${WAY} -DSOURCE=${root}/source
      -DCMAKE_CUDA_ARCHITECTURES=75)
endif()

if(NOT WAY STREQUAL "single_header")
  run(${CMAKE_COMMAND} --build build)
endif()
execute_process(COMMAND ${root}/build/consumer RESULT_VARIABLE status)
file(REMOVE_RECURSE ${root})
if(NOT status MATCHES "^(0|77)$")  # 77: it started, and found no GPU.
  message(FATAL_ERROR "The consumer failed: ${status}")
endif()
