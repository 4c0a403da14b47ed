#!/usr/bin/env bash
# Fills $1 with two environments of widely used packages that have native parts: `conda`, from conda-forge, and `venv`,
# from PyPI on the system's Python. $2 is uv.
mkdir -p "$1"
"$2" venv --quiet --no-project --no-config --python /usr/bin/python3 "$1/venv"
"$2" pip install --quiet --no-config --python "$1/venv/bin/python" \
  numpy pandas scipy scikit-learn pyarrow polars duckdb lxml pillow cryptography bcrypt pyyaml orjson msgpack regex \
  zstandard lz4 grpcio psutil shapely pyproj h5py lightgbm tokenizers pydantic rapidfuzz pyzmq soundfile \
  opencv-python-headless python-magic cairocffi libnacl libarchive-c psycopg
# A package cache of its own, since micromamba locks it for minutes.
micromamba create -qy --no-rc --root-prefix "$1.mamba" --override-channels -c conda-forge --prefix "$1/conda" \
  python=3.12 numpy matplotlib-base rasterio netcdf4 numba pycurl python-magic file poppler fonts-conda-forge r-base git perl
