"""Makes 8-bit and 16-bit copies of BirdNET v2.4 beside it: python assets_tests/quantize_birdnet.py FOLDER

It needs ai-edge-quantizer, which pins another LiteRT than this project and so has an environment of its own.
"""

import sys
from pathlib import Path

from ai_edge_quantizer import qtyping, quantizer

NAME = "BirdNET_GLOBAL_6K_V2.4_Model_{}.tflite"
# The convolutions and the last layer hold nearly all weights. The spectrogram's filters are left as they are.
LAYERS = (qtyping.TFLOperationName.CONV_2D, qtyping.TFLOperationName.FULLY_CONNECTED)


def main(folder):
    for kind in ("INT8", "FP16"):
        if (folder / NAME.format(kind)).exists():
            continue
        copy = quantizer.Quantizer(str(folder / NAME.format("FP32")))
        for layer in LAYERS:
            if kind == "INT8":
                copy.add_weight_only_config("^(?!.*MEL_SPEC)", layer, 8)
            else:
                copy.add_weight_only_config(
                    "^(?!.*MEL_SPEC)", layer, 16, algorithm_key=quantizer.AlgorithmName.FLOAT_CASTING
                )
        (folder / NAME.format(kind)).write_bytes(copy.quantize().quantized_model)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
