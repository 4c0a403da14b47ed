#!/usr/bin/env bash
# Fills $1 with the wheels that the tests install, among them `edge`: a C extension, a program and a console
# script. Its C parts need libedge.so, which only this machine has, and which needs another library in turn.
mkdir -p "$1/hostlib/deeper" "$1/work/edge-1.0.dist-info" "$1/work/edge-1.0.data/scripts"
cd "$1/work" || exit
cc -shared -fPIC -x c - -o ../hostlib/deeper/libdeeper.so.1 -Wl,-soname,libdeeper.so.1 <<<'int deeper(void) { return 40; }'
cc -shared -fPIC -x c - -x none -o ../hostlib/libedge.so ../hostlib/deeper/libdeeper.so.1 -Wl,-rpath,"$1/hostlib/deeper" \
  <<<'int deeper(void); int edge(void) { return deeper() + 2; }'
link=(-L../hostlib -ledge "-Wl,--enable-new-dtags,-rpath,$1/hostlib")
# The stable ABI, declared by hand so that one build serves every Python.
cc -shared -fPIC -x c - -o edge_native.abi3.so "${link[@]}" <<'C'
int edge(void);
void *PyModule_Create2(void *, int);
int PyModule_AddIntConstant(void *, const char *, long);
static struct { long refs; void *base[4]; const char *name, *doc; long size; void *rest[5]; } def = {1, {0}, "edge_native", 0, -1};
void *PyInit_edge_native(void) {
  void *module = PyModule_Create2(&def, 3);
  PyModule_AddIntConstant(module, "answer", edge());
  return module;
}
C
cc -x c - -o edge-1.0.data/scripts/edge-program "${link[@]}" <<<'int edge(void); int main(void) { return edge(); }'
cat >edge.py <<'PY'
import sys
def main():
    print(sys.prefix)
PY
cat >edge-1.0.data/scripts/edge-future <<'PY'
#!python
"""its docstring"""
from __future__ import print_function
print(__doc__)
PY
chmod +x edge-1.0.data/scripts/*
printf 'Metadata-Version: 2.1\nName: edge\nVersion: 1.0\n' >edge-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >edge-1.0.dist-info/WHEEL
printf '[console_scripts]\nedge-script = edge:main\n' >edge-1.0.dist-info/entry_points.txt
"$PYTHON" -m pip install --quiet --target ../wheel-tool wheel
PYTHONPATH=../wheel-tool "$PYTHON" -m wheel pack --dest-dir "$1" .

"$PYTHON" -m pip download --quiet --dest "$1" six==1.17.0 setuptools==84.2.1 hatchling==1.33.0 editables==0.6 \
  poetry-core==2.5.0 flit-core==4.2.0 uv-build==0.14.0 pdm-backend==2.5.0 scikit-build-core==1.2.1 meson-python==0.22.1 ninja patchelf
