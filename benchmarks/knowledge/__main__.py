"""Measures the knowledge base on the Debian Reference (Debian packages debian-reference-en and -zh-cn)."""

import argparse
from pathlib import Path

from benchmarks.knowledge import ingest, libreoffice, manual, quality, readers, scale

parser = argparse.ArgumentParser("python -m benchmarks.knowledge", description=__doc__)
parser.add_argument("--manual", type=Path, default=Path("/usr/share/debian-reference"), help="the manual's folder")
parts = parser.add_subparsers(dest="part", required=True)
parts.add_parser("quality", help=quality.__doc__).add_argument(
    "--formats", nargs="+", choices=manual.FORMATS, default=["html", "pdf"]
)
parts.add_parser("scale", help=scale.__doc__).add_argument("--passages", type=int, default=100_000)
parts.add_parser("ingest", help=ingest.__doc__)
parts.add_parser("readers", help=readers.__doc__).add_argument("kinds", nargs="*", help="such as pdf, xlsx or scan")
parts.add_parser("awkward", help="The same for text made to be slow.").add_argument("kinds", nargs="*")
parts.add_parser("libreoffice", help=libreoffice.__doc__).add_argument(
    "--keep", action="store_true", help="also renew the samples in tests/knowledge/saved"
)
options = parser.parse_args()

if options.part == "readers":
    readers.run(options.kinds)
elif options.part == "awkward":
    readers.run_awkward(options.kinds)
elif options.part == "libreoffice":
    libreoffice.run(options.keep)
elif not (options.manual / "debian-reference.zh-cn.pdf").exists():
    parser.error("install debian-reference-en and debian-reference-zh-cn, or give --manual")
elif options.part == "quality":
    quality.run(options.manual, options.formats)
elif options.part == "scale":
    scale.run(options.manual, options.passages)
else:
    ingest.run(options.manual)
