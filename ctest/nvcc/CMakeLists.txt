# Programs with kernels of their own. They link NVIDIA's shared runtime, whose place a stand-in takes on the simulator, so
# the same files run there and on a GPU.
if(NOT EXISTS ${AETHER_CUDA_INCLUDE})
  aether_skip(own_kernels nvcc)
  return()
endif()

add_library(runtime SHARED ../simulator/runtime/calls.cpp ../simulator/runtime/kernels.cpp)
target_include_directories(runtime SYSTEM PRIVATE ${AETHER_CUDA_INCLUDE})
target_link_libraries(runtime PRIVATE simulator)
target_link_options(runtime PRIVATE -Wl,--default-symver -Wl,--no-undefined)
set_target_properties(runtime PROPERTIES OUTPUT_NAME cudart SOVERSION 12
                                         LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/simulator)

file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/include/*.h)
function(aether_nvcc_program program source)
  set(file ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program})
  add_custom_command(OUTPUT ${file} DEPENDS ${source} verdicts.h ${headers}
    COMMAND ${AETHER_CUDA_DIR}/bin/nvcc -std=c++20 -O2 -arch=sm_70 -Werror all-warnings --no-compress -cudart shared --keep
            ${ARGN} -I${PROJECT_SOURCE_DIR}/include -x cu ${source} -o ${file}
            -L${AETHER_LIBRARY_DIR} -laether -Xlinker --enable-new-dtags,-rpath,$ORIGIN/../lib
    VERBATIM)
  add_custom_target(${program}_kernels ALL DEPENDS ${file})
  add_dependencies(${program}_kernels aether_cargo runtime)
endfunction()

foreach(program consumer numerics)
  aether_nvcc_program(${program} ${CMAKE_CURRENT_SOURCE_DIR}/${program}.cu)
  add_test(NAME ${program}_ptx COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_ptx.sh ${program}.ptx)
endforeach()
aether_nvcc_program(loops ${CMAKE_CURRENT_SOURCE_DIR}/loops.cu --extended-lambda)
foreach(program consumer numerics loops)
  add_test(NAME ${program}_kernels COMMAND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program})
  aether_on_simulator(${program}_kernels)
endforeach()

# One source prints the same on the host and on a GPU.
aether_nvcc_program(langevin_on_gpu ${PROJECT_SOURCE_DIR}/examples_c/langevin.cpp --extended-lambda)
add_test(NAME example_langevin_on_gpu WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
         COMMAND sh -ec "host=$(./langevin); gpu=$(./langevin_on_gpu); echo \"$host; $gpu\"; test \"$host\" = \"$gpu\"")
aether_on_simulator(example_langevin_on_gpu)

if(TARGET melt)
  set(includes ${MPI_C_INCLUDE_DIRS} ${HDF5_INCLUDE_DIRS})
  set(libraries ${MPI_C_LIBRARIES} ${HDF5_LIBRARIES})
  list(TRANSFORM includes PREPEND -isystem=)
  list(TRANSFORM libraries PREPEND -Xlinker=)
  aether_nvcc_program(melt_on_gpu ${PROJECT_SOURCE_DIR}/examples_c/melt.cpp --extended-lambda -DOMPI_SKIP_MPICXX
                      -DMPICH_SKIP_MPICXX ${includes} ${libraries})
  set(melt_on_gpu ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/melt_on_gpu)
  aether_mpi_test(example_melt_saved_on_gpus 2 ${melt_on_gpu} 3 3 3 15 --save melt.h5)
  aether_melt_test(example_melt_resumed_on_a_gpu 1 ${melt_on_gpu} 3 3 3 20 --load melt.h5)
  aether_on_simulator(example_melt_saved_on_gpus)
  aether_on_simulator(example_melt_resumed_on_a_gpu)
  set_tests_properties(example_melt_saved_on_gpus PROPERTIES FIXTURES_SETUP melt_on_gpus)
  set_tests_properties(example_melt_resumed_on_a_gpu PROPERTIES FIXTURES_REQUIRED melt_on_gpus)
endif()

add_test(NAME planted_in_own_kernels COMMAND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/numerics)
set_tests_properties(planted_in_own_kernels PROPERTIES PASS_REGULAR_EXPRESSION "runs: WRONG")
aether_on_simulator(planted_in_own_kernels AETHER_SIM_PLANT=shfl.sync.down/shfl.sync.bfly)
