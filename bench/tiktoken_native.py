"""Usage: python tiktoken_native.py TOKENIZER_BENCH FILE...

Compares weir's o200k count with native tiktoken's, which has only a Python binding. The two take
turns, and each figure is the best CPU time of its turns.
"""

import base64
import json
import pathlib
import re
import subprocess
import sys
import time

import tiktoken

TURNS = 7
ENCODER = pathlib.Path(__file__).parent.parent / "node_modules/tiktoken/encoders/o200k_base.json"


def load_encoding():
    encoder = json.loads(ENCODER.read_text())
    tokens = encoder["bpe_ranks"].split()[2:]
    ranks = {base64.b64decode(token): rank for rank, token in enumerate(tokens)}
    return tiktoken.Encoding(
        "o200k", pat_str=encoder["pat_str"], mergeable_ranks=ranks, special_tokens={}
    )


def time_tiktoken(encoding, path):
    data = pathlib.Path(path).read_bytes()
    text = data.decode()
    start = time.process_time()
    tokens = len(encoding.encode_ordinary(text))
    return len(data) / 1e6 / (time.process_time() - start), tokens


def time_weir(program, path):
    report = subprocess.check_output([program, path], text=True)
    tokens, speed = re.search(r"o200k.* (\d+) tokens .* best +([\d.]+)", report).groups()
    return float(speed), int(tokens)


def main(program, *paths):
    encoding = load_encoding()
    for path in paths:
        turns = [(time_weir(program, path), time_tiktoken(encoding, path)) for _ in range(TURNS)]
        (weir, counted), (native, expected) = map(max, zip(*turns))
        if counted != expected:
            sys.exit(f"{path}: weir counted {counted} tokens, and tiktoken {expected}")
        print(f"weir {weir:6.1f} MB/s  tiktoken {native:5.1f} MB/s  {weir / native:5.1f}x  {path}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
