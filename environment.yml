# conda env create -f environment.yml && conda activate gr-jed && pip install .
name: gr-jed
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gnuradio=3.10.12
  - numpy=2
  - scipy
  - numba
  - onnxruntime
  - pysoundfile
  - matplotlib-base
  - orjson
  - pyyaml
  - threadpoolctl
  - tqdm
  - pip
  # To build the synthesiser and its block. GNU Radio holds pybind11 to the version that it needs.
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - pybind11
  - libboost-devel
  - gmp
