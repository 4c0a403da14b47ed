"""Does real work with each package of install.sh, and prints a line for each. Its argument is `venv` or `conda`."""

import hashlib
import os
import subprocess
import sys
import tempfile

BOTH = {
    "numpy": """import numpy as np
r = np.linalg.solve([[3, 1], [1, 2]], [9, 8]).round(9).tolist(), np.fft.fft([1, 2, 3, 4]).real.tolist()""",
    "python-magic": """import magic
r = magic.from_buffer(PDF), magic.from_buffer(b"GIF89a" + bytes(99), mime=True)""",
}

VENV = {
    "pandas": """import pandas as pd
times = pd.date_range("2024-03-30", periods=4, tz="Europe/Oslo").tz_convert("UTC")
r = pd.DataFrame({"k": [1, 2, 1, 2], "t": times}).groupby("k").max().to_csv()""",
    "scipy": """from scipy import integrate, optimize, special
r = round(integrate.quad(special.j0, 0, 5)[0], 9), round(optimize.brentq(special.j0, 1, 3), 9)""",
    "scikit-learn": """from sklearn import datasets, ensemble
x, y = datasets.load_iris(return_X_y=True)
r = ensemble.HistGradientBoostingClassifier(max_iter=5).fit(x, y).predict(x[::15]).tolist()""",
    "pyarrow": """import pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq
pq.write_table(pa.table({"s": ["é", "ß"]}), "t.parquet", compression="zstd")
r = pc.utf8_upper(pq.read_table("t.parquet")["s"]).to_pylist()""",
    "polars": """import polars as pl
r = pl.DataFrame({"k": [1, 2, 1], "v": [3, 4, 5]}).group_by("k").sum().sort("k").rows()""",
    "duckdb": """import duckdb
r = duckdb.sql("select sum(i), md5('x') from range(1000) t(i)").fetchall()""",
    "lxml": """from lxml import etree
text = "<?xml version='1.0' encoding='EUC-JP'?><a><b>日本</b></a>"
r = etree.fromstring(text.encode("euc-jp")).xpath("//b/text()")""",
    "pillow": """from PIL import Image, ImageDraw
image = Image.new("RGB", (60, 20)); ImageDraw.Draw(image).text((1, 1), "ship"); image.save("a.jpg")
r = digest(Image.open("a.jpg").tobytes())""",
    "cryptography": """from cryptography.hazmat.primitives.ciphers.aead import AESGCM
r = AESGCM(bytes(16)).encrypt(bytes(12), b"text", None).hex()""",
    "bcrypt": """import bcrypt
r = bcrypt.hashpw(b"word", b"$2b$04$" + b"." * 22)""",
    "pyyaml": """import yaml
r = yaml.load("a: [1, é]", yaml.CSafeLoader)""",
    "orjson": """import orjson
r = orjson.dumps(orjson.loads('{"é": 1.5}'))""",
    "msgpack": """from msgpack import _cmsgpack
r = _cmsgpack.Packer().pack({"a": [1, 2.5]})""",
    "regex": r"""import regex
r = regex.findall(r"\p{Lu}\X", "Éa bÇd")""",
    "zstandard": """import zstandard
r = zstandard.compress(b"ab" * 999).hex()""",
    "lz4": """import lz4.frame
r = lz4.frame.compress(b"ab" * 999).hex()""",
    "grpcio": """import concurrent.futures, grpc
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
methods = {"Up": grpc.unary_unary_rpc_method_handler(lambda request, _: request.upper())}
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("s", methods)])
port = server.add_insecure_port("127.0.0.1:0"); server.start()
r = grpc.insecure_channel("127.0.0.1:%d" % port).unary_unary("/s/Up")(b"call"); server.stop(0).wait()""",
    "psutil": """import psutil
r = psutil.Process().cwd() == os.getcwd(), psutil.Process().nice() == os.nice(0)""",
    "shapely": """import shapely
r = round(shapely.Point(0, 0).buffer(1).intersection(shapely.box(0, 0, 2, 2)).area, 9)""",
    "pyproj": """import pyproj
r = [round(v, 3) for v in pyproj.Transformer.from_crs(4326, 32633).transform(52.5, 13.4)]""",
    "h5py": """import h5py
with h5py.File("a.h5", "w") as f: f.create_dataset("d", data=range(9), compression="gzip")
r = h5py.File("a.h5")["d"][:].tolist()""",
    "lightgbm": """import lightgbm, numpy as np
x = np.arange(200.0).reshape(100, 2)
model = lightgbm.train({"verbose": -1, "num_threads": 2}, lightgbm.Dataset(x, x[:, 0] ** 2), 5)
r = model.predict(x[::30]).round(4).tolist()""",
    "tokenizers": """from tokenizers import Tokenizer, models, normalizers
t = Tokenizer(models.WordPiece({"[UNK]": 0, "sh": 1, "##ip": 2})); t.normalizer = normalizers.BertNormalizer()
r = list(t.compile().encode("SHÍP").ids)""",
    "pydantic": """import datetime, pydantic
r = pydantic.TypeAdapter(list[datetime.date]).validate_json('["2024-02-29"]')""",
    "rapidfuzz": """from rapidfuzz import fuzz_cpp
r = fuzz_cpp.ratio("spark", "shark")""",
    "pyzmq": """import zmq
a, b = (zmq.Context.instance().socket(zmq.PAIR) for _ in "ab"); a.bind("inproc://x"); b.connect("inproc://x")
a.send(b"sent"); r = b.recv()""",
    "soundfile": """import soundfile
soundfile.write("a.flac", [0, 0.5, -0.5], 8000); r = soundfile.read("a.flac")[0].tolist()""",
    "opencv-python-headless": """import cv2, numpy as np
r = digest(cv2.imencode(".png", cv2.GaussianBlur(np.eye(9, dtype="uint8") * 255, (3, 3), 0))[1].tobytes())""",
    "cairocffi": """import cairocffi as cairo
surface = cairo.ImageSurface(cairo.FORMAT_ARGB32, 20, 20); c = cairo.Context(surface); c.arc(9, 9, 7, 0, 5); c.fill()
r = digest(surface.write_to_png())""",
    "libnacl": """import libnacl
r = libnacl.crypto_generichash(b"text").hex()""",
    "libarchive-c": """import libarchive
with libarchive.file_writer("a.7z", "7zip") as a: a.add_file_from_memory("é", 2, b"in")
with libarchive.file_reader("a.7z") as a: r = [(e.pathname, b"".join(e.get_blocks())) for e in a]""",
    "psycopg": """import psycopg
r = psycopg.pq.version(), psycopg.conninfo.conninfo_to_dict("postgresql://me@db/sales")""",
}

CONDA = {
    "matplotlib": """from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
canvas = FigureCanvasAgg(Figure((2, 2))); canvas.figure.subplots().plot([1, 3, 2]); canvas.draw()
r = digest(bytes(canvas.buffer_rgba()))""",
    "rasterio": """import numpy as np, rasterio, rasterio.warp
grid = rasterio.Affine(1, 0, 13, 0, -1, 52)
with rasterio.open("a.tif", "w", "GTiff", 2, 2, 1, "EPSG:4326", grid, "uint8") as f: f.write(np.ones((1, 2, 2)))
f = rasterio.open("a.tif")
r = [round(v) for v in rasterio.warp.transform_bounds(f.crs, "EPSG:3857", *f.bounds)]""",
    "netcdf4": """import netCDF4
with netCDF4.Dataset("a.nc", "w") as f:
    f.createDimension("x", 3); f.createVariable("v", "i4", "x", compression="zstd")[:] = [1, 2, 3]
r = netCDF4.Dataset("a.nc")["v"][:].tolist()""",
    "numba": """import numba
r = numba.njit(lambda n: sum([i * i for i in range(n)]))(100)""",
    "pycurl": """import io, pycurl
curl, body = pycurl.Curl(), io.BytesIO(); curl.setopt(curl.URL, "file://" + os.path.abspath("a.pdf"))
curl.setopt(curl.WRITEDATA, body); curl.perform()
r = digest(body.getvalue()), digest(open(child("curl-config", "--ca").strip(), "rb").read())""",
    "file": """r = child("file", "a.pdf")""",
    "poppler": """page = child("pdftoppm", "-gray", "-r", "50", "a.pdf")
assert len(set(page)) > 20, "the page is blank"
r = digest(page)""",
    "r-base": """r = child("Rscript", "-e", "cat(coef(lm(dist ~ speed, cars)))")""",
    "git": """child("git", "init", "-q", "-b", "main", "repository")
r = sorted(os.listdir("repository/.git/hooks")), child("git", "hash-object", "a.pdf")""",
    "perl": """r = child("perl", "-MPOSIX", "-e", "print floor(2.5)"), child("shasum", "a.pdf")""",
}

# Its font is not embedded.
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 99]/Contents 4 0 R
/Resources<</Font<</F <</Type/Font/Subtype/TrueType/BaseFont/Ubuntu>>>>>>>> endobj
4 0 obj <</Length 35>> stream
BT /F 40 Tf 9 30 Td (Invoice) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
"""


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def child(program, *arguments):
    """Starts one of the environment's programs, with none of its variables."""
    command = [os.path.join(sys.prefix, "bin", program), *arguments]
    variables = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": os.getcwd()}
    return subprocess.check_output(command, env=variables)


with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    with open("a.pdf", "wb") as file:
        file.write(PDF)
    for package, code in {**BOTH, **(VENV if sys.argv[1] == "venv" else CONDA)}.items():
        names = dict(globals())
        try:
            exec(code, names)
            print(package, repr(names["r"]), flush=True)
        except Exception as error:
            print(package, "FAILED", repr(error), flush=True)
