# `./dev package conda` builds this with rattler-build. conda-forge has no headers for PMIx, so it names the system's.
package:
  name: hawser
  version: ${{ env.get("HAWSER_PACKAGE_VERSION") }}

source:
  path: ../..

build:
  script:
    - >-
      cmake -B work -G Ninja $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX/opt/hawser" -DCMAKE_PREFIX_PATH="$PREFIX"
      -DPython3_EXECUTABLE="$BUILD_PREFIX/bin/python" -DHAWSER_GFORTRAN="$FC" -DHAWSER_USUAL_COMPILERS=ON
      -DHAWSER_VERBS=ON -DHAWSER_OFI=ON -DHAWSER_PMIX=ON
      -Dpmix_INCLUDE_DIR=${{ env.get("HAWSER_PMIX_HEADERS") }}
    - cmake --build work --parallel "$CPU_COUNT"
    - cmake --install work --strip
    # The environment's own MPI keeps bin/mpirun and include/mpi.h. Activation puts Hawser's first on PATH.
    - mkdir -p "$PREFIX/bin" "$PREFIX/etc/conda/activate.d" "$PREFIX/etc/conda/deactivate.d"
    - ln -s ../opt/hawser/bin/hawser "$PREFIX/bin/hawser"
    - ln -s ../opt/hawser/bin/mpirun "$PREFIX/bin/mpirun.hawser"
    - cp packaging/conda/activate.sh "$PREFIX/etc/conda/activate.d/hawser.sh"
    - cp packaging/conda/deactivate.sh "$PREFIX/etc/conda/deactivate.d/hawser.sh"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ compiler('fortran') }}
    - sysroot_${{ target_platform }} 2.28.*
    - cmake
    - go-md2man
    - ninja
    - pkg-config
    - python
  host:
    - elfutils
    - fmt
    - jsoncpp
    - libfabric <2
    - libhwloc
    - libxml2-devel  # The pkg-config file of hwloc asks for it.
    - libsodium 1.0.18.*
    - rdma-core
    - valgrind
  # Those are loaded where they are found, or are linked in and hidden.
  ignore_run_exports:
    from_package: [elfutils, libfabric, libsodium, libxml2-devel, rdma-core, valgrind]

tests:
  - script:
      - mpirun.hawser -n 2 hawser --version

about:
  summary: An MPI library and launcher that runs programs built for other MPIs
  license_file: LICENSE
