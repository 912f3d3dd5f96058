# A project that tests itself the way FindMPI's manual says. test_mpi_drop_in.py builds it.
cmake_minimum_required(VERSION 3.18)
project(uses_mpi LANGUAGES C)
find_package(MPI REQUIRED)
enable_testing()

add_executable(hello ../../programs/mpi_hello.c)
target_link_libraries(hello MPI::MPI_C)
foreach(copy RANGE 1 4)
  foreach(ranks RANGE 1 4)
    add_test(NAME hello-${ranks}-${copy} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG}
      ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:hello> ${MPIEXEC_POSTFLAGS})
    set_tests_properties(hello-${ranks}-${copy} PROPERTIES FAIL_REGULAR_EXPRESSION " size=[^${ranks}]")
  endforeach()
endforeach()
