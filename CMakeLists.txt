# Builds each .pyx file in src/roughclust/_core as one extension module. scikit-build-core runs it.
cmake_minimum_required(VERSION 3.26)
project(roughclust LANGUAGES C)

# In a cross build, the interpreter that runs Cython must not decide the modules' names or version.
if(NOT CMAKE_CROSSCOMPILING)
  set(INTERPRETER Interpreter)
endif()
find_package(Python REQUIRED COMPONENTS ${INTERPRETER} Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_COMPONENT)  # empty where there is no stable ABI, as on free-threaded Python
  set(STABLE_ABI USE_SABI 3.11)
endif()

option(ROUGHCLUST_CHECKED "Check bounds, under AddressSanitizer and UBSan" OFF)

set(CORE "${CMAKE_CURRENT_SOURCE_DIR}/src/roughclust/_core")
file(GLOB KERNELS CONFIGURE_DEPENDS "${CORE}/*.pyx")
file(GLOB DECLARATIONS CONFIGURE_DEPENDS "${CORE}/*.pxd")

set(DIRECTIVES "wraparound=False,cdivision=True,auto_pickle=False")
if(NOT ROUGHCLUST_CHECKED)
  string(APPEND DIRECTIVES ",boundscheck=False,initializedcheck=False")
endif()

# Fused multiply-add would round differently at each vector level. The two math flags
# change no result; they let loops with square roots and comparisons vectorise.
set(MATH_FLAGS -ffp-contract=off -fno-math-errno -fno-trapping-math)

if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
  message(WARNING "MSVC builds only the portable kernels, with which fits are slower. "
                  "For AVX2 and AVX-512, add Visual Studio's C++ Clang tools and build again.")
  add_compile_options(/fp:precise)
elseif(MSVC)  # clang-cl, which takes clang's flags behind a prefix
  list(TRANSFORM MATH_FLAGS PREPEND "/clang:")
  add_compile_options(${MATH_FLAGS})
else()
  add_compile_options(${MATH_FLAGS})
  # gcc would clear and copy blocks with `rep`, which is slow to start.
  include(CheckCCompilerFlag)
  check_c_compiler_flag(-mstringop-strategy=libcall HAS_STRINGOP_STRATEGY)
  if(HAS_STRINGOP_STRATEGY)
    add_compile_options(-mstringop-strategy=libcall)
  endif()
  # What perf needs to name kernels and source lines.
  add_compile_options(-g1 -fno-omit-frame-pointer "-ffile-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/="
                      "-ffile-prefix-map=${CMAKE_CURRENT_BINARY_DIR}=.")
  if(ROUGHCLUST_CHECKED)
    add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=undefined)
    add_link_options(-fsanitize=address,undefined)
  endif()
endif()

# Compiles the C file that Cython has written for a module, and installs the result.
function(add_core_module name)
  python_add_library(${name} MODULE "${name}.c" WITH_SOABI ${STABLE_ABI})
  target_include_directories(${name} PRIVATE "${CORE}/vector")
  set_target_properties(${name} PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
  install(TARGETS ${name} DESTINATION roughclust/_core)
endfunction()

# One copy of Cython's memoryview code, for all modules.
add_custom_command(
  OUTPUT _cython.c
  COMMAND "${Python_EXECUTABLE}" -m cython -3
          "--generate-shared=${CMAKE_CURRENT_BINARY_DIR}/_cython.c"
  VERBATIM)
add_core_module(_cython)

foreach(source IN LISTS KERNELS)
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT "${name}.c"
    COMMAND "${Python_EXECUTABLE}" -m cython -3 --line-directives -X "${DIRECTIVES}"
            --shared=roughclust._core._cython -o "${CMAKE_CURRENT_BINARY_DIR}/${name}.c"
            "roughclust/_core/${name}.pyx"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/src"
    DEPENDS "${source}" ${DECLARATIONS}
    VERBATIM)
  add_core_module(${name})
endforeach()
