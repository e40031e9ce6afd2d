find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

# A googletest program. With DRIVER it needs a CUDA driver, and CTest gives it the simulated one. Its files are compiled
# as one, so that the headers that they share are parsed once.
function(aether_suite name)
  cmake_parse_arguments(arg "DRIVER;MANUAL" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # GCC would take each file for a header, whose anonymous namespace is then a mistake.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/ctest ${PROJECT_BINARY_DIR}/ctest)
  target_link_libraries(${name} PRIVATE aether::c GTest::gtest ${CMAKE_DL_LIBS} ${arg_LIBRARIES})
  if(NOT aether::aether IN_LIST arg_LIBRARIES)
    target_compile_options(${name} PRIVATE ${AETHER_QUICK_BUILD})
  endif()
  if(arg_DRIVER)
    target_link_libraries(${name} PRIVATE driver_main)
  else()
    target_link_libraries(${name} PRIVATE GTest::gtest_main)
  endif()
  if(arg_MANUAL)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  add_test(NAME ${name} COMMAND ${name})
  if(arg_DRIVER)
    aether_on_simulator(${name})
  endif()
endfunction()

# The simulated driver is for tests only, and is never installed.
file(STRINGS simulator/flags.txt simulator_flags)
string(REPLACE " " ";" simulator_flags "${simulator_flags}")
add_library(simulator SHARED simulator/all.cpp)
target_compile_options(simulator PRIVATE -fno-sanitize=all ${simulator_flags})
target_link_options(simulator PRIVATE -Wl,-Bsymbolic)
add_library(old_driver SHARED cuda/old_driver.c)
foreach(driver simulator old_driver)
  set_target_properties(${driver} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${driver})
endforeach()

add_library(driver_main STATIC support/driver_main.cpp)
target_link_libraries(driver_main PRIVATE aether::c GTest::gtest)

# Every function of the header, for the test that calls each with nulls.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/aether/c_api.h)
file(STRINGS ${PROJECT_SOURCE_DIR}/include/aether/c_api.h declarations REGEX "^[a-z].*aether_[a-z_]+\\(")
string(REGEX MATCHALL "aether_[a-z_]+\\(" functions "${declarations}")
string(REGEX REPLACE "([a-z_]+)\\(;?" "FUNCTION(\\1)\n" functions "${functions}")
file(CONFIGURE OUTPUT functions.inc CONTENT "${functions}")

aether_suite(c_api_test LIBRARIES OpenMP::OpenMP_CXX
  SOURCES c_api/array_test.cpp c_api/chunk_test.cpp c_api/conversion_test.cpp c_api/dlpack_test.cpp
          c_api/memory_test.cpp c_api/null_test.cpp c_api/process_test.cpp c_api/residency_test.cpp c_api/view_test.cpp)
aether_suite(huge_test MANUAL SOURCES c_api/huge_test.cpp)
target_compile_options(huge_test PRIVATE -O3)
aether_suite(cuda_test DRIVER SOURCES cuda/budget_test.cpp cuda/edges_test.cpp cuda/engine_test.cpp cuda/guest_test.cpp cuda/residency_test.cpp
                                     cuda/place_test.cpp cuda/ptx_test.cpp cuda/rules_test.cpp cuda/stream_test.cpp)
# These spend their time in kernels, which the simulator checks and the sanitizers do not see.
if(AETHER_SANITIZE)
  set_property(TEST cuda_test APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-Budgets.*:Edges.*)
endif()
aether_suite(faults_test DRIVER SOURCES faults/allocation_test.cpp faults/allocator_test.cpp faults/failure_test.cpp
                                       faults/heap.cpp)

add_executable(unload c_api/unload.c)
target_include_directories(unload PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(unload PRIVATE ${CMAKE_DL_LIBS})
add_test(NAME unload COMMAND unload $<TARGET_FILE:aether::c>)

add_executable(no_gpu cuda/no_gpu.c)
target_link_libraries(no_gpu PRIVATE aether::c)
# The simulator throws inside itself, which AddressSanitizer allows only in a program linked as C++.
set_target_properties(no_gpu PROPERTIES LINKER_LANGUAGE CXX)
add_test(NAME no_driver COMMAND no_gpu "")
add_test(NAME no_device COMMAND no_gpu "CUDA error 100")
add_test(NAME old_driver COMMAND no_gpu "the driver lacks cuGetErrorString")
set_tests_properties(no_driver PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(old_driver PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/old_driver)
aether_on_simulator(no_device AETHER_SIM_DEVICES=0)
add_test(NAME cuda_11 COMMAND no_gpu "the driver is for CUDA 11.8")
aether_on_simulator(cuda_11 AETHER_SIM_VERSION=11080)
add_test(NAME oldest_gpu COMMAND cuda_test --gtest_filter=AddingPuts*:Engine.AJobLoads*)
aether_on_simulator(oldest_gpu AETHER_SIM_CAPABILITY=50)

# The suite has teeth: with this setting of the simulator, these of its tests must start, and fail.
function(aether_tooth name filter setting)
  add_test(NAME ${name} COMMAND sh -c "\"$@\" || echo failed" sh ${CMAKE_CROSSCOMPILING_EMULATOR}
                                $<TARGET_FILE:cuda_test> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "RUN .*failed\n$")
  aether_on_simulator(${name} "${setting}")
endfunction()

# One kind of call is ignored, as if the library had left it out.
foreach(tooth cuStreamSynchronize:Streams.ABlockingCall* cuStreamWaitEvent:Streams.OneStream*
              cuEventSynchronize:Engine.LargePageable* cuCtxSynchronize:Freeing.WaitsFor*
              cuCtxPushCurrent_v2:Contexts.* cuCtxPopCurrent_v2:Contexts.* cuThreadExchangeStreamCaptureMode:Capture.Work*)
  string(REPLACE ":" ";" tooth ${tooth})
  list(GET tooth 0 dropped)
  list(GET tooth 1 filter)
  aether_tooth(without_${dropped} ${filter} AETHER_SIM_DROP=${dropped})
endforeach()

# A fault is planted in the shipped PTX, which no test of the kernels' source would see.
aether_tooth(planted_rounding Engine.EveryCast* AETHER_SIM_PLANT=cvt.rn.f16/cvt.rz.f16)
aether_tooth(planted_race Engine.EveryItem* "AETHER_SIM_PLANT=bar.sync \t0/membar.cta")
aether_tooth(planted_overrun Engine.EveryItem* AETHER_SIM_PLANT=setp.lt.u32/setp.le.u32)

add_subdirectory(batch)
add_subdirectory(checkpoint)
add_subdirectory(cpp)
add_subdirectory(mpi)
add_subdirectory(numerics)
if(AETHER_SANITIZE)
  add_subdirectory(fuzz)
  return()
endif()

if(CMAKE_CROSSCOMPILING)
  return()
endif()

add_executable(startup_test c_api/startup_test.cpp)
target_include_directories(startup_test PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(startup_test PRIVATE AETHER_LIBRARY="$<TARGET_FILE:aether::c>")
target_link_libraries(startup_test PRIVATE GTest::gtest_main ${CMAKE_DL_LIBS})
set_target_properties(startup_test PROPERTIES ENABLE_EXPORTS ON)
add_test(NAME startup_test COMMAND startup_test)

add_library(shared_plugin MODULE c_api/plugin.c)
target_link_libraries(shared_plugin PRIVATE aether::c)
add_library(static_plugin MODULE c_api/plugin.c)
add_dependencies(static_plugin aether_cargo)
target_include_directories(static_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(static_plugin PRIVATE ${AETHER_LIBRARY_DIR}/libaether.a m
                      -Wl,-u,aether_view_make,-u,aether_view_fill,-u,aether_buffer_from_view)
foreach(plugin shared_plugin static_plugin)
  add_test(NAME ${plugin} COMMAND unload $<TARGET_FILE:${plugin}>)
endforeach()

add_test(NAME abi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/abi/check.sh $<TARGET_FILE:aether::c> ${PROJECT_SOURCE_DIR}/include)

# What follows uses an installed package, which has been moved since it was installed.
set(AETHER_PREFIX ${PROJECT_BINARY_DIR}/prefix)
add_test(NAME install COMMAND sh -c "rm -rf prefix && ${CMAKE_COMMAND} --install . --prefix staging && mv staging prefix"
         WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)

function(aether_installed_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED installed)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT AETHER_TOOLS=${AETHER_TOOLS} AETHER_PREFIX=${AETHER_PREFIX}
               AETHER_LIBDIR=${AETHER_PREFIX}/${CMAKE_INSTALL_LIBDIR} AETHER_BUILD=${PROJECT_BINARY_DIR})
endfunction()

file(GLOB programs compat/programs/*.cpp)
foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  aether_installed_test(compat_${name} ${CMAKE_CURRENT_SOURCE_DIR}/compat/check.sh ${program})
endforeach()

if(EXISTS ${AETHER_SITE_PACKAGES}/ml_dtypes)
  aether_installed_test(gpu_traffic ${AETHER_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/cuda/traffic_test.py)
  aether_on_simulator(gpu_traffic)
else()
  aether_skip(gpu_traffic "NumPy and ml_dtypes")
endif()

add_subdirectory(nvcc)
add_subdirectory(consumers)
add_subdirectory(peers)
add_subdirectory(bundle)

add_custom_target(test_large COMMAND huge_test USES_TERMINAL)
if(TARGET mpi_large_test)
  add_custom_command(TARGET test_large POST_BUILD USES_TERMINAL
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mpi/run.sh ${MPIEXEC_EXECUTABLE} 2 $<TARGET_FILE:mpi_large_test>)
  add_dependencies(test_large mpi_large_test)
endif()
