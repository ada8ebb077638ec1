"""The birdnet library on the same weights and recordings: python birdnet_library.py WEIGHTS LABELS FILE..."""

import sys

import birdnet

if __name__ == "__main__":
    weights, labels, *files = sys.argv[1:]
    model = birdnet.load_custom("acoustic", "2.4", "tf", weights, labels, check_validity=False, library="litert")
    print(len(model.predict(files, n_workers=2, top_k=1).to_structured_array()))
